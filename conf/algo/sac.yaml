# These values suit episodes of 50 steps. `tasks`, at the end, changes some for other tasks.
name: sac

reward: dense            # what it trains on: dense or terminal
normalise: true          # standardise observations
clip_obs: 10.0           # and keep them within so many standard deviations
asymmetric: true         # critics see privileged observations, and a terminal reward's clock
normalise_reward: true   # divide rewards by the size of the discounted return
discount: 0.96
n_step: 1                # rewards that are summed before a target bootstraps

hidden: [64, 64, 64]     # the widths of the hidden layers
activation: relu         # relu, silu or tanh
layer_norm: false        # in the critics
weigh_errors: true       # divide each squared error by its learned usual size
huber: null              # an error beyond which the loss is linear, and so seeks the median
target_rate: 0.05        # Polyak step of the target networks

optimiser: muon          # muon or adam
lr: 0.008
actor_lr_ratio: 1.0      # the actor's learning rate is lr times this
lr_decay: true           # lower it linearly, to zero at the end of the budget
weight_decay: 0.05       # decoupled, as in AdamW
batch_size: 256
buffer_size: 1000000
warmup: 500              # steps of uniform random actions before learning starts
update_every: 2          # steps between rounds of updates
updates: 1               # updates in each round
most_rounds: 8           # for each step of all the copies
statistics_steps: 10000  # after this many steps, inputs and rewards keep their scales

# After a transfer.
lr_restart: 0.25         # lr starts again times (the new steps' share of all steps) ** this
recency: 0.9             # the share of a batch that is drawn from the new transitions
shrink_perturb: 0.0      # how far the critics move towards fresh weights; 1 resets them

temperature: 0.1         # the weight of entropy; its first value, if it is learned
learn_temperature: true
entropy_per_action: -0.6 # the target entropy is this times the number of actions
action_l2: 0.0           # the weight of the actor's squared means in its loss
policy_delay: 1          # critic updates for each actor update
target_every: 1          # updates for each move of the target networks

# Each applies unless you give that setting yourself. docs/algorithms.md has the rule.
tasks:
  short:  # episodes of 50 steps or fewer
    steps: 50000
  long:  # episodes of 1,000 steps or more
    steps: 100000
    discount: 0.99
    hidden: [128, 128, 128]
    weigh_errors: false
    target_rate: 0.02
    lr: 0.004
    batch_size: 128
    warmup: 2000
    update_every: 1
    statistics_steps: 100000
    policy_delay: 2
  wide:  # long episodes on few copies, with 64 entries or more in an observation
    clip_obs: 3.0
    discount: 0.985
    lr: 0.002
    weight_decay: 0.25
    actor_lr_ratio: 0.4
    n_step: 2
    entropy_per_action: -0.4
    action_l2: 0.05
  parallel:  # 16 copies or more
    steps: 600000
    batch_size: 256
  terminal:  # reward=terminal
    steps: 100000

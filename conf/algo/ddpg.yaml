# These values suit episodes of 50 steps. `tasks`, at the end, changes some for other tasks.
name: ddpg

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

noise: gaussian          # of exploration: gaussian, or ou for Ornstein-Uhlenbeck
noise_std: 0.2           # in actions scaled to [-1, 1]
ou_theta: 0.15           # how fast that noise returns to zero
output_limit: 2.0        # beyond this, the actor's output before tanh is penalised
action_l2: 0.0           # the weight of the actor's squared outputs in its loss
output_scale: 0.1        # of the actor's last layer at the start
late_action: false       # the action joins the critic at its second layer, as in the paper
critic_l2: 0.0

# Each applies unless you give that setting yourself. docs/algorithms.md has the rule.
tasks:
  short:  # episodes of 50 steps or fewer
    steps: 50000
  long:  # episodes of 1,000 steps or more
    steps: 100000
    discount: 0.99
    n_step: 2
    hidden: [128, 128, 128]
    layer_norm: true  # without it, a lone critic's values can grow without bound
    weigh_errors: false
    target_rate: 0.02
    lr: 0.003
    batch_size: 128
    warmup: 2000
    update_every: 1
    statistics_steps: 100000
  wide:  # long episodes on few copies, with 64 entries or more in an observation
    clip_obs: 3.0
    discount: 0.985
    lr: 0.002
    weight_decay: 0.25
    actor_lr_ratio: 0.4
    action_l2: 0.15
  parallel:  # 16 copies or more
    steps: 600000
    batch_size: 256
  terminal:  # reward=terminal
    steps: 100000
    action_l2: 0.3

# These values suit episodes of 50 steps. `tasks`, at the end, changes some for other tasks.
name: rapid

reward: dense            # what it trains on: dense or terminal
normalise: true          # standardise observations
clip_obs: 10.0           # and keep them within so many standard deviations
asymmetric: true         # critics see privileged observations, and a terminal reward's clock
discount: 0.95
noise_std: 0.25          # of exploration, in actions scaled to [-1, 1]
warmup: 300              # steps of uniform random actions before learning starts
buffer_size: 1000000
statistics_steps: 2000   # after this many steps, observations keep their scales

# The model. docs/rapid.md explains its parts.
model_hidden: [64, 64]
model_lr: 0.008
model_weight_decay: 0.03
weigh_errors: true       # divide each squared error by its learned usual size
huber: null              # an error beyond which the loss is linear, and so seeks the median
batch_size: 128
update_every: 1          # steps between rounds of updates
updates: 2               # of the model, in each round
most_rounds: 8           # for each step of all the copies
target_rate: 0.1         # of the running averages of the model's networks
payoff_lr: 0.015         # of the reward model; it falls with experience, and never starts again
sparsity: 0.035          # group lasso on the reward model's inputs

# After a fault.
detect_faults: true      # on a lasting jump in the model's error, identify the robot again
detection_settling: 500  # steps that learn the usual error, at first and after a change
detection_floor: 0.2     # the least spread of the log-error that the tests assume
recovery_steps: 200      # steps over which learning passes from the adapter to the whole model
adapter_lr: 0.03
adapter_sparsity: 0.15   # group lasso on the adapter's inputs
impact_weight: 5.0       # of plain squared errors, after a change that the adapter cannot explain
retention: 0.5           # the most that transitions from before a fault make up of a batch

# The policy.
value: imagined          # learned from imagined episodes, or mostly from replayed transitions
hidden: [64, 64]
activation: silu
optimiser: muon          # muon or adam
lr: 0.015
lr_decay: true           # lower it linearly, to zero at the end of the budget
weight_decay: 0.01       # decoupled, as in AdamW
rollouts: 32             # imagined, for each head and update
horizon: 20              # steps in each
policy_every: 10         # model updates for each update of the policy
early_policy_every: 4    # the same, in the agent's first early_steps
early_steps: 1000

# With value=imagined.
heads: 4
opening: 4               # an episode's first steps, in which each head keeps to its signs
rivalry: 0.5             # a head that is this far behind gets 1/e of the share; in reward stds
floor: 0.1               # how much a head still learns from an episode that it loses
jitter: 0.5              # how far imagined starts stray from real ones

# With value=replayed.
action_l2: 0.0           # the weight of the actor's squared outputs in its loss
critic_rate: 0.02        # Polyak step of the target critics
n_step: 1                # rewards that are summed before a target bootstraps
layer_norm: false        # in the critics
normalise_reward: false  # divide rewards by the size of the discounted return

# Each applies unless you give that setting yourself. docs/algorithms.md has the rule.
tasks:
  nearer: true  # the two ways of learning a value have no settings in between
  short:  # episodes of 50 steps or fewer
    steps: 10000
  long:  # episodes of 1,000 steps or more
    steps: 30000
    discount: 0.99
    detection_settling: 3000
    detection_floor: 0.5
    warmup: 2000
    statistics_steps: 30000
    model_hidden: [128, 128]
    model_lr: 0.004
    sparsity: 0.0
    updates: 1
    value: replayed
    hidden: [128, 128, 128]
    activation: relu
    lr: 0.004
    weight_decay: 0.05
    rollouts: 48
    horizon: 2
    policy_every: 1
    early_policy_every: 1
    normalise_reward: true
  terminal:  # reward=terminal
    steps: 50000
    warmup: 500
    statistics_steps: 10000
    sparsity: 0.0
    updates: 1
    value: replayed
    hidden: [64, 64, 64]
    activation: relu
    lr: 0.008
    weight_decay: 0.05
    batch_size: 256
    horizon: 1
    policy_every: 2
    early_policy_every: 2
    action_l2: 0.3
    critic_rate: 0.05
    normalise_reward: true

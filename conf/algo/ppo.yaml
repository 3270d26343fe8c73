# These values suit episodes of 50 steps. `tasks`, at the end, changes some for other tasks.
name: ppo

reward: dense            # what it trains on: dense or terminal
normalise: true          # standardise observations
clip_obs: 10.0           # and keep them within so many standard deviations
asymmetric: true         # critics see privileged observations, and a terminal reward's clock
normalise_reward: true   # divide rewards by the spread of the discounted return
discount: 0.95
gae_lambda: 0.8

hidden: [64, 64, 64]     # the widths of the hidden layers
activation: relu         # relu, silu or tanh
layer_norm: false
initial_std: 0.4         # of the policy, in actions scaled to [-1, 1]

# The actor is given estimates of privileged observations. Each network has these widths, or null.
estimator: null          # from the whole observation
fault_estimator: null    # takes over from it the harm at each motor, by that motor's own entries
estimator_lr: 0.005

rollout: 1024            # steps between updates, summed over the copies
least_horizon: 24        # with several copies, each takes at least this many steps of a rollout
epochs: 5
batch_size: 256          # a rollout is split evenly, into batches of about this size
clip: 0.2                # of the probability ratio
target_kl: null          # a rollout's updates stop once the policy has moved this far
value_clip: null
value_weight: 0.5
entropy_weight: 0.0

optimiser: muon          # muon or adam
lr: 0.004
lr_decay: true           # lower it linearly, to zero at the end of the budget
lr_restart: 0.5          # after a transfer, lr starts times (the new steps' share of all) ** this
weight_decay: 0.03       # decoupled, as in AdamW
max_grad_norm: 0.5

# Each applies unless you give that setting yourself. docs/algorithms.md has the rule.
tasks:
  short:  # episodes of 50 steps or fewer
    steps: 500000
  long:  # episodes of 1,000 steps or more
    steps: 1000000
    discount: 0.99
    gae_lambda: 0.9
    initial_std: 0.5
    rollout: 2048
    lr: 0.003
  wide:  # long episodes on few copies, with 64 entries or more in an observation
    clip_obs: 3.0
    lr: 0.0007
  parallel:  # 16 copies or more
    steps: 1500000
    hidden: [128, 128]
    gae_lambda: 0.8
    initial_std: 0.33
    epochs: 3
    batch_size: 512
    lr: 0.003
  random:  # fault=random
    estimator: [128, 64]
    fault_estimator: [64, 32]
  parallel_random:  # both
    steps: 10000000
    hidden: [256, 128]
    initial_std: 0.25
    least_horizon: 32
    batch_size: 1024
    entropy_weight: 0.01
    lr: 0.0013
  terminal:  # reward=terminal
    rollout: 2048

env:
  name: reacher
fault:
  name: actuator
  actuator: all
  scale: 0.5
  schedule: constant
  repair: null
algo:
  name: ppo
  reward: dense
  precision: auto
  normalise: true
  clip_obs: 10.0
  lr_decay: true
  lr_restart: 0.5
  unbounded_action: 10.0
  privileged:
  - privileged
  asymmetric: true
  hidden:
  - 8
  activation: relu
  layer_norm: false
  optimiser: muon
  lr: 0.004
  weight_decay: 0.03
  max_grad_norm: 0.5
  rollout: 20
  least_horizon: 24
  epochs: 5
  batch_size: 8
  discount: 0.95
  gae_lambda: 0.8
  clip: 0.2
  target_kl: null
  value_clip: null
  value_weight: 0.5
  entropy_weight: 0.0
  initial_std: 0.4
  estimator: null
  fault_estimator: null
  estimator_lr: 0.005
  normalise_reward: true
preset:
  name: none
seed: 0
steps: 60
copies: 1
reward: dense
transfer: none
healthy_steps: 0
pretrain_fault:
  name: none
checkpoint: null
adapt: robot
twin_steps: null
plugins: []
eval:
  every: 30
  episodes: 2
  final_episodes: 2
  first_seed: 10000
  also_at: []
output_dir: outputs
device: cpu
workers: null
stack_size: null
save_every: 60.0
wandb:
  mode: disabled
  project: fadapt
  entity: null
  id: 345a5e0b1a8d
run:
  format: 2
  env: reacher
  fault: actuator
  algo: ppo
  transfer: none
  adapt: robot
  settings: b9b0b971121773ca
  fault_is_default: true
  severity: 0.5
  recipe:
    env:
      name: reacher
    fault:
      name: actuator
      actuator: all
      scale: 0.5
      schedule: constant
      repair: null
    fault_is_default: true
    severity: 0.5
  code:
    rules: 2
    env: null
    fault: null
    algo: null
  seed: 0
  steps: 60
  steps_taken: 60
  copies: 1
  twin_steps: null
  twin_copies: null
  healthy_copies: null
  healthy_steps: 0
  pretrain_fault:
    name: none
  reward: dense
  preset: null
  algo_settings:
    reward: dense
    precision: auto
    normalise: true
    clip_obs: 10.0
    lr_decay: true
    lr_restart: 0.5
    unbounded_action: 10.0
    privileged:
    - privileged
    asymmetric: true
    hidden:
    - 8
    activation: relu
    layer_norm: false
    optimiser: muon
    lr: 0.004
    weight_decay: 0.03
    max_grad_norm: 0.5
    rollout: 20
    least_horizon: 24
    epochs: 5
    batch_size: 8
    discount: 0.95
    gae_lambda: 0.8
    clip: 0.2
    target_kl: null
    value_clip: null
    value_weight: 0.5
    entropy_weight: 0.0
    initial_std: 0.4
    estimator: null
    fault_estimator: null
    estimator_lr: 0.005
    normalise_reward: true
  eval:
    every: 30
    episodes: 2
    final_episodes: 2
    first_seed: 10000
    also_at: []

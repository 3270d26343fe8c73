env:
  name: reacher
fault:
  name: actuator
  actuator: all
  scale: 0.5
  schedule: constant
  repair: null
algo:
  name: sac
  reward: dense
  precision: auto
  normalise: true
  clip_obs: 10.0
  lr_decay: true
  lr_restart: 0.25
  unbounded_action: 10.0
  privileged:
  - privileged
  asymmetric: true
  hidden:
  - 8
  activation: relu
  layer_norm: false
  optimiser: muon
  lr: 0.008
  weight_decay: 0.05
  weigh_errors: true
  huber: null
  normalise_reward: true
  batch_size: 8
  buffer_size: 1000000
  discount: 0.96
  n_step: 1
  target_rate: 0.05
  warmup: 20
  update_every: 2
  updates: 1
  most_rounds: 8
  statistics_steps: 10000
  recency: 0.9
  shrink_perturb: 0.0
  temperature: 0.1
  learn_temperature: true
  entropy_per_action: -0.6
  actor_lr_ratio: 1.0
  action_l2: 0.0
  policy_delay: 1
  target_every: 1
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
  id: 8aba549b09ec
run:
  format: 2
  env: reacher
  fault: actuator
  algo: sac
  transfer: none
  adapt: robot
  settings: 9595de8d871773ca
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
    lr_restart: 0.25
    unbounded_action: 10.0
    privileged:
    - privileged
    asymmetric: true
    hidden:
    - 8
    activation: relu
    layer_norm: false
    optimiser: muon
    lr: 0.008
    weight_decay: 0.05
    weigh_errors: true
    huber: null
    normalise_reward: true
    batch_size: 8
    buffer_size: 1000000
    discount: 0.96
    n_step: 1
    target_rate: 0.05
    warmup: 20
    update_every: 2
    updates: 1
    most_rounds: 8
    statistics_steps: 10000
    recency: 0.9
    shrink_perturb: 0.0
    temperature: 0.1
    learn_temperature: true
    entropy_per_action: -0.6
    actor_lr_ratio: 1.0
    action_l2: 0.0
    policy_delay: 1
    target_every: 1
  eval:
    every: 30
    episodes: 2
    final_episodes: 2
    first_seed: 10000
    also_at: []

env:
  name: reacher
fault:
  name: actuator
  actuator: all
  scale: 0.5
  schedule: constant
  repair: null
algo:
  name: ddpg
  reward: dense
  precision: auto
  normalise: true
  lr_decay: true
  unbounded_action: 10.0
  hidden:
  - 8
  activation: relu
  optimiser: muon
  lr: 0.008
  weight_decay: 0.05
  huber: 0.01
  batch_size: 8
  buffer_size: 1000000
  discount: 0.96
  target_rate: 0.05
  warmup: 20
  update_every: 2
  updates: 1
  statistics_steps: 10000
  noise: gaussian
  noise_std: 0.2
  ou_theta: 0.15
  output_limit: 2.0
  output_scale: 0.1
  late_action: false
  critic_l2: 0.0
preset:
  name: none
seed: 0
steps: 60
reward: dense
transfer: none
healthy_steps: 0
checkpoint: null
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
  id: 2461c880f5b5
run:
  format: 1
  env: reacher
  fault: actuator
  algo: ddpg
  transfer: none
  settings: bbc6d1873f1773ca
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
  seed: 0
  steps: 60
  healthy_steps: 0
  reward: dense
  preset: null
  algo_settings:
    reward: dense
    precision: auto
    normalise: true
    lr_decay: true
    unbounded_action: 10.0
    hidden:
    - 8
    activation: relu
    optimiser: muon
    lr: 0.008
    weight_decay: 0.05
    huber: 0.01
    batch_size: 8
    buffer_size: 1000000
    discount: 0.96
    target_rate: 0.05
    warmup: 20
    update_every: 2
    updates: 1
    statistics_steps: 10000
    noise: gaussian
    noise_std: 0.2
    ou_theta: 0.15
    output_limit: 2.0
    output_scale: 0.1
    late_action: false
    critic_l2: 0.0
  eval:
    every: 30
    episodes: 2
    final_episodes: 2
    first_seed: 10000
    also_at: []

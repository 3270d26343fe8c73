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
  temperature: 0.1
  target_every: 1
  learn_temperature: true
  entropy_per_action: -0.6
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
  id: 9b0a19e85bf4
run:
  format: 1
  env: reacher
  fault: actuator
  algo: sac
  transfer: none
  settings: 32f15e92c01773ca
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
    temperature: 0.1
    target_every: 1
    learn_temperature: true
    entropy_per_action: -0.6
  eval:
    every: 30
    episodes: 2
    final_episodes: 2
    first_seed: 10000
    also_at: []

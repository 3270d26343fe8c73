env:
  name: reacher
fault:
  name: actuator
  actuator: all
  scale: 0.5
  schedule: constant
  repair: null
algo:
  name: cflownet
  reward: dense
  precision: auto
  normalise: true
  lr_decay: true
  unbounded_action: 10.0
  hidden:
  - 8
  activation: relu
  optimiser: muon
  lr: 0.005
  weight_decay: 0.1
  huber: 0.005
  batch_size: 8
  buffer_size: 1000000
  discount: 0.965
  target_rate: 0.05
  warmup: 20
  update_every: 2
  updates: 1
  statistics_steps: 10000
  flow: log
  temperature: 0.09
  credit: edge
  epsilon: 1.0
  outflow: average
  target_network: true
  whole_episodes: false
  chunk: null
  proposal: learned
  proposal_hidden:
  - 8
  greedy: mean
  candidates: 16
  children: 5
  parents: 1
  parent_noise: 0.1
  retrieval_hidden:
  - 8
  retrieval_activation: silu
  retrieve_difference: true
  retrieval_lr: 0.006
  retrieval_every: 4
  pretrain_steps: 0
  pretrain_updates: 0.5
  pretrain_lr: 0.006
  detect_faults: true
  recovery_steps: 1000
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
  id: 7630234e62a3
run:
  format: 1
  env: reacher
  fault: actuator
  algo: cflownet
  transfer: none
  settings: d13dd440de1773ca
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
    lr: 0.005
    weight_decay: 0.1
    huber: 0.005
    batch_size: 8
    buffer_size: 1000000
    discount: 0.965
    target_rate: 0.05
    warmup: 20
    update_every: 2
    updates: 1
    statistics_steps: 10000
    flow: log
    temperature: 0.09
    credit: edge
    epsilon: 1.0
    outflow: average
    target_network: true
    whole_episodes: false
    chunk: null
    proposal: learned
    proposal_hidden:
    - 8
    greedy: mean
    candidates: 16
    children: 5
    parents: 1
    parent_noise: 0.1
    retrieval_hidden:
    - 8
    retrieval_activation: silu
    retrieve_difference: true
    retrieval_lr: 0.006
    retrieval_every: 4
    pretrain_steps: 0
    pretrain_updates: 0.5
    pretrain_lr: 0.006
    detect_faults: true
    recovery_steps: 1000
  eval:
    every: 30
    episodes: 2
    final_episodes: 2
    first_seed: 10000
    also_at: []

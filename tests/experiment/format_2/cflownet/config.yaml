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
  lr: 0.005
  weight_decay: 0.1
  weigh_errors: true
  huber: null
  normalise_reward: true
  batch_size: 8
  buffer_size: 1000000
  discount: 0.965
  n_step: 1
  target_rate: 0.05
  warmup: 20
  update_every: 2
  updates: 1
  most_rounds: 8
  statistics_steps: 10000
  recency: 0.9
  shrink_perturb: 0.0
  detect_faults: true
  detection_settling: 500
  detection_floor: 0.2
  recovery_steps: 1000
  credit: edge
  flow: log
  temperature: 0.09
  epsilon: 1.0
  outflow: average
  target_network: true
  twin_flows: false
  whole_episodes: false
  chunk: null
  proposal: learned
  proposal_hidden:
  - 8
  proposal_gradient: weighted
  action_l2: 0.0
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
  retrieval_every: 8
  pretrain_steps: 0
  pretrain_updates: 0.5
  pretrain_lr: 0.006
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
  id: 90e49a1d40e8
run:
  format: 2
  env: reacher
  fault: actuator
  algo: cflownet
  transfer: none
  adapt: robot
  settings: 1eda3d865f1773ca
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
    lr: 0.005
    weight_decay: 0.1
    weigh_errors: true
    huber: null
    normalise_reward: true
    batch_size: 8
    buffer_size: 1000000
    discount: 0.965
    n_step: 1
    target_rate: 0.05
    warmup: 20
    update_every: 2
    updates: 1
    most_rounds: 8
    statistics_steps: 10000
    recency: 0.9
    shrink_perturb: 0.0
    detect_faults: true
    detection_settling: 500
    detection_floor: 0.2
    recovery_steps: 1000
    credit: edge
    flow: log
    temperature: 0.09
    epsilon: 1.0
    outflow: average
    target_network: true
    twin_flows: false
    whole_episodes: false
    chunk: null
    proposal: learned
    proposal_hidden:
    - 8
    proposal_gradient: weighted
    action_l2: 0.0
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
    retrieval_every: 8
    pretrain_steps: 0
    pretrain_updates: 0.5
    pretrain_lr: 0.006
  eval:
    every: 30
    episodes: 2
    final_episodes: 2
    first_seed: 10000
    also_at: []

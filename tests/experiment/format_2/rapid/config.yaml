env:
  name: reacher
fault:
  name: actuator
  actuator: all
  scale: 0.5
  schedule: constant
  repair: null
algo:
  name: rapid
  reward: dense
  precision: auto
  normalise: true
  clip_obs: 10.0
  lr_decay: true
  lr_restart: 0.0
  unbounded_action: 10.0
  privileged:
  - privileged
  asymmetric: true
  hidden:
  - 8
  activation: silu
  layer_norm: false
  optimiser: muon
  lr: 0.015
  weight_decay: 0.01
  weigh_errors: true
  huber: null
  normalise_reward: false
  batch_size: 8
  buffer_size: 1000000
  discount: 0.95
  n_step: 1
  target_rate: 0.1
  warmup: 20
  update_every: 1
  updates: 2
  most_rounds: 8
  statistics_steps: 2000
  recency: 0.0
  shrink_perturb: 0.0
  detect_faults: true
  detection_settling: 500
  detection_floor: 0.2
  recovery_steps: 200
  noise_std: 0.25
  model_hidden:
  - 8
  model_lr: 0.008
  model_weight_decay: 0.03
  payoff_lr: 0.015
  sparsity: 0.035
  adapter_sparsity: 0.15
  impact_weight: 5.0
  retention: 0.5
  adapter_lr: 0.03
  value: imagined
  action_l2: 0.0
  critic_rate: 0.02
  heads: 4
  opening: 4
  rivalry: 0.5
  floor: 0.1
  rollouts: 4
  horizon: 4
  jitter: 0.5
  policy_every: 10
  early_policy_every: 4
  early_steps: 1000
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
  id: 37560b96d6eb
run:
  format: 2
  env: reacher
  fault: actuator
  algo: rapid
  transfer: none
  adapt: robot
  settings: 9dd71087c11773ca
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
    lr_restart: 0.0
    unbounded_action: 10.0
    privileged:
    - privileged
    asymmetric: true
    hidden:
    - 8
    activation: silu
    layer_norm: false
    optimiser: muon
    lr: 0.015
    weight_decay: 0.01
    weigh_errors: true
    huber: null
    normalise_reward: false
    batch_size: 8
    buffer_size: 1000000
    discount: 0.95
    n_step: 1
    target_rate: 0.1
    warmup: 20
    update_every: 1
    updates: 2
    most_rounds: 8
    statistics_steps: 2000
    recency: 0.0
    shrink_perturb: 0.0
    detect_faults: true
    detection_settling: 500
    detection_floor: 0.2
    recovery_steps: 200
    noise_std: 0.25
    model_hidden:
    - 8
    model_lr: 0.008
    model_weight_decay: 0.03
    payoff_lr: 0.015
    sparsity: 0.035
    adapter_sparsity: 0.15
    impact_weight: 5.0
    retention: 0.5
    adapter_lr: 0.03
    value: imagined
    action_l2: 0.0
    critic_rate: 0.02
    heads: 4
    opening: 4
    rivalry: 0.5
    floor: 0.1
    rollouts: 4
    horizon: 4
    jitter: 0.5
    policy_every: 10
    early_policy_every: 4
    early_steps: 1000
  eval:
    every: 30
    episodes: 2
    final_episodes: 2
    first_seed: 10000
    also_at: []

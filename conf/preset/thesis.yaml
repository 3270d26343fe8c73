# Tables 5.4 to 5.7 of the thesis, and where they are silent, the code that it used.
name: thesis

all:
  optimiser: adam
  weight_decay: 0.0
  normalise: false
  clip_obs: 10.0
  normalise_reward: false
  asymmetric: false
  layer_norm: false
  lr_restart: 0.0
  discount: 0.99

replay:  # all but PPO
  hidden: [256, 256]
  activation: relu
  lr_decay: false
  weigh_errors: false
  huber: null
  buffer_size: 100000
  n_step: 1
  target_rate: 0.005
  warmup: 500
  update_every: 1
  updates: 1
  recency: 0.0
  shrink_perturb: 0.0

ddpg:
  actor_lr_ratio: 1.0
  hidden: [400, 300]
  late_action: true
  critic_l2: 0.01
  lr: 0.003
  batch_size: 256
  noise: gaussian
  noise_std: 0.2
  action_l2: 0.0
  output_scale: 1.0
  output_limit: null

td3:
  actor_lr_ratio: 1.0
  lr: 0.003
  batch_size: 128
  noise: gaussian
  noise_std: 0.1
  action_l2: 0.0
  output_scale: 1.0
  output_limit: null
  policy_delay: 2
  target_noise: 0.2
  target_noise_clip: 0.5

sac:
  actor_lr_ratio: 1.0
  lr: 0.001
  batch_size: 1024
  temperature: 0.1
  learn_temperature: true
  policy_delay: 1
  target_every: 2
  action_l2: 0.0
  entropy_per_action: -1.0

ppo:
  hidden: [64, 64]
  activation: tanh
  lr: 0.003
  lr_decay: true
  rollout: 2048
  epochs: 10
  batch_size: 64
  gae_lambda: 0.95
  clip: 0.2
  target_kl: null
  value_clip: 0.2
  value_weight: 0.5
  entropy_weight: 0.0
  max_grad_norm: 0.5
  initial_std: 1.0

cflownet:
  reward: terminal
  lr: 0.0003  # the text and the public code; table 5.4 prints 0.003
  batch_size: 256
  whole_episodes: true
  update_every: 7
  credit: state
  flow: softplus
  epsilon: 1.0
  outflow: sum
  target_network: false
  twin_flows: false
  temperature: 0.09  # which only flow=log uses
  proposal: uniform
  action_l2: 0.0
  greedy: best
  candidates: 10000
  children: 100
  parents: 100
  parent_noise: null
  retrieval_hidden: [256, 256, 256]
  retrieval_activation: relu
  retrieve_difference: false
  retrieval_lr: 0.00003
  retrieval_every: 1
  pretrain_steps: 100000
  pretrain_updates: 1.0
  pretrain_lr: 0.0003
  detect_faults: false

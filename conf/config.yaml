defaults:
  - env: reacher
  - fault: none
  - algo: cflownet
  - preset: none
  - seed: one
  - _self_
  - study@_global_: null
  - search@_global_: null

hydra:
  job:
    name: fadapt
  sweep:
    dir: ${output_dir}/launches/${now:%Y-%m-%d_%H-%M-%S}
  output_subdir: null

# Settings
steps: null          # environment steps for each seed, over all its copies; null: the usual budget
copies: null         # simulated robots for each seed; null: the task's own, or 1 after a transfer
reward: null         # what the agent trains on: dense or terminal; null: the algorithm's own
transfer: none       # none, weights, buffer, all, or a list of parts such as [weights,optimiser]
healthy_steps: null  # steps on the healthy robot before a transfer; null: the algorithm's budget
pretrain_fault: none # what that phase trains on in place of the healthy robot, such as random
checkpoint: null     # transfer from this checkpoint or run folder, in place of a healthy phase
adapt: robot         # where learning goes on: robot, or twin, a simulator fitted to `steps` real steps
twin_steps: null     # simulated steps in the twin; null: the algorithm's budget
plugins: []          # Python files that define algorithms
eval: {}             # the evaluation settings
output_dir: outputs
device: auto         # auto, cpu, cuda or cuda:N
workers: null        # processes that train at once; null: one for each core, or one for a GPU
stack_size: null     # the most seeds that one process trains together; null: chosen for the device
save_every: 60       # seconds between checkpoints
wandb:
  mode: auto         # online, offline or disabled; auto: online if logged in, otherwise offline
  project: fadapt
  entity: null

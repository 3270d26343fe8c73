# Rapid beside SAC on a robot that neither was tuned for: a runner whose back shin motor dies.
env:
  name: half_cheetah
fault:
  name: dead
seed: 0-4
transfer: all
healthy_steps: 10000
steps: 5000
eval:
  every: 2500
  episodes: 2
  final_episodes: 5
hydra:
  sweeper:
    params:
      algo: rapid,sac

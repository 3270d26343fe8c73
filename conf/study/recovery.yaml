# Rapid, 1,000 and 5,000 steps after each fault. Row 0 of metrics.csv is the frozen policy.
# For fine-tuned SAC beside it, add: algo=sac healthy_steps=30000
algo:
  name: rapid
seed: 0-9
transfer: all
hydra:
  sweeper:
    params:
      fault: rom,damping,actuator,structural,reversed
      steps: 1000,5000

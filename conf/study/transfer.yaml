# The thesis's five algorithms, 10,000 steps after each of its faults, by what they keep.
seed: 0-4
steps: 10000
hydra:
  sweeper:
    params:
      algo: cflownet,ddpg,td3,sac,ppo
      fault: rom,damping,actuator,structural
      transfer: none,weights,all

# The published settings of the baselines, for a thousandth of the published budget.
preset:
  name: thesis
seed: 0-2
steps: 10000
eval:
  every: 1000
hydra:
  sweeper:
    params:
      algo: ddpg,td3,sac,ppo

# Both motors of a trained arm fade to a quarter of their strength over 5,000 steps.
seed: 0-4
transfer: all
steps: 10000
fault:
  name: actuator
  scale: 0.25
  schedule: gradual
  end: 5000
hydra:
  sweeper:
    params:
      algo: cflownet,ddpg,td3,sac,ppo,rapid

# The published CFlowNet, for the few updates that a CPU makes in five minutes.
preset:
  name: thesis
steps: 1000
eval:
  every: 250
  final_episodes: 20

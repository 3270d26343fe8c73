# These values suit episodes of 50 steps. `tasks`, at the end, changes some for other tasks.
name: cflownet

reward: dense            # what it trains on: dense or terminal
normalise: true          # standardise observations
clip_obs: 10.0           # and keep them within so many standard deviations
asymmetric: true         # critics see privileged observations, and a terminal reward's clock
normalise_reward: true   # divide rewards by the size of the discounted return
discount: 0.965
n_step: 1                # rewards that are summed before a target bootstraps

hidden: [96, 96, 96]     # the widths of the hidden layers
activation: relu         # relu, silu or tanh
layer_norm: false        # in the flow network
weigh_errors: true       # divide each squared error by its learned usual size
huber: null              # an error beyond which the loss is linear, and so seeks the median
target_rate: 0.05        # Polyak step of the target networks

optimiser: muon          # muon or adam
lr: 0.005
lr_decay: true           # lower it linearly, to zero at the end of the budget
weight_decay: 0.1        # decoupled, as in AdamW
batch_size: 128
buffer_size: 1000000
warmup: 500              # steps of uniform random actions before learning starts
update_every: 2          # steps between rounds of updates
updates: 1               # updates in each round
most_rounds: 8           # for each step of all the copies
statistics_steps: 10000  # after this many steps, inputs and rewards keep their scales

# After a transfer.
lr_restart: 0.25         # lr starts again times (the new steps' share of all steps) ** this
recency: 0.9             # the share of a batch that is drawn from the new transitions
shrink_perturb: 0.0      # how far the flow network moves towards fresh weights; 1 resets them

# docs/cflownet.md gives the equations.
credit: edge             # edge: rewards multiply edges; state: the published loss
flow: log                # the network's output is a multiple of log F, or gives F by softplus
temperature: 0.09        # in standard deviations of the warm-up's rewards
epsilon: 1.0             # of equation 3.21, with credit=state
outflow: average         # with credit=edge: the average of the log-flows, or their sum
target_network: true     # outflows come from a slow copy, and take no gradient
twin_flows: false        # with credit=edge: learn two flows, and take the lesser outflow, as TD3 does
whole_episodes: false    # batch_size counts episodes, not states
chunk: null              # states whose gradient is computed at once; null: by the device

proposal: learned        # where candidate actions come from: learned or uniform
proposal_hidden: [64, 64]
proposal_gradient: weighted # weighted: by the candidates' flows; pathwise: through the flow network
action_l2: 0.0           # how strongly small actions are preferred where flows are alike
greedy: mean             # the learned proposal's mean, or the best candidate
candidates: 16           # in the action probability buffer
children: 5              # sampled outflows of each state
parents: 1               # retrieved inflows, beside the real one
parent_noise: 0.1        # their spread around the real action; null: uniform

retrieval_hidden: [48, 48]
retrieval_activation: silu
retrieve_difference: true  # predict parent - state, not the parent
retrieval_lr: 0.006
retrieval_every: 8       # flow updates for each update of the retrieval network
pretrain_steps: 0        # random steps outside the budget; 0: pre-train on the warm-up's
pretrain_updates: 0.5    # for each of those steps
pretrain_lr: 0.006
detect_faults: true      # on a lasting jump in retrieval error, drop the older transitions
detection_settling: 500  # steps that learn the usual error, at first and after a change
detection_floor: 0.2     # the least spread of the log-error that the tests assume
recovery_steps: 1000     # after a change, steps over which the flows return to full pace

# Each applies unless you give that setting yourself. docs/algorithms.md has the rule.
tasks:
  short:  # episodes of 50 steps or fewer
    steps: 30000
  long:  # episodes of 1,000 steps or more
    steps: 100000
    discount: 0.99
    detection_settling: 3000
    detection_floor: 0.5
    hidden: [128, 128, 128]
    twin_flows: true
    weigh_errors: false
    target_rate: 0.02
    lr: 0.004
    weight_decay: 0.05
    warmup: 2000
    update_every: 1
    statistics_steps: 100000
    temperature: 0.04
    action_l2: 0.02
    proposal_hidden: [128, 128]
    proposal_gradient: pathwise
    children: 3
  wide:  # long episodes on few copies, with 64 entries or more in an observation
    clip_obs: 3.0
    discount: 0.985
    lr: 0.002
    weight_decay: 0.25
    n_step: 2
    action_l2: 0.15
  parallel:  # 16 copies or more
    steps: 600000
    batch_size: 256
    temperature: 0.015
  terminal:  # reward=terminal
    steps: 100000
    twin_flows: true
    temperature: 0.02

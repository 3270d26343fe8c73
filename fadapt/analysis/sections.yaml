# The page's sections in order, with the captions of their figures (by kind) and tables (by name).
- title: Problems
  figures: {}
  tables:
    problems: What could not be read or computed. The rest is reported without it.
    incomplete: >-
      Runs that did not finish. They are in no mean. Failed ones count as never recovering, and
      as losing every comparison of final returns.
- title: Overall
  figures:
    overall: >-
      Interquartile mean over all seeds and the faults named, with intervals that resample whole seeds.
      A score of 0 is no command and 1 is the best trajectory found on that broken robot.
    final: The policy at the end of each run, on the final evaluation's episodes.
  tables:
    overall: Interquartile means across faults. Compare rows only where the faults are the same.
    final: Final results. Scores are interquartile means over seeds; the others are means.
- title: Learning curves
  figures:
    curves: >-
      Mean return with its interval. Returns far below idle are cut off, and idle is left out where
      every curve is far above it. On a log axis no line joins step 0 to the next evaluation. For a
      fault on a schedule, idle and best found are those of the robot as the run leaves it.
  tables: {}
- title: Which is better
  figures:
    improvement: >-
      The probability that a seed of the first method ends above a seed of the second, each at the
      end of its own budget.
    t-tests: >-
      Welch's t-test at each evaluation point that both methods reached, at 0.05 after
      Bonferroni's correction for the number of such points. A pair is missing if one stopped
      before the other's first evaluation after step 0.
  tables:
    improvement: Probability of improvement, averaged over the faults named.
    t_tests: The number of evaluation points at which the method is significantly ahead or behind.
    t_test_points: Every test.
- title: Speed of learning
  figures:
    asymptote: >-
      Steps to reach the run's own asymptote. A run that learns little settles early, so read
      this beside the curves. One that ends no better than idle never does.
    seconds: Training time to reach the asymptote, as each seed's share of its stack's time.
  tables:
    speed: >-
      Asymptotes, and median steps to reach them and to reach the threshold score. Seeds that
      never get there count in the median, whose interval needs six seeds.
- title: Performance retained
  figures:
    retention: >-
      The share of the healthy policy's gain over idling that is left after the fault, both counted
      from the healthy robot's idle return. The gap from 1 to the best found is what the damage itself costs.
  tables:
    retention: >-
      Damage cost is the best healthy return minus the best broken one. Learner loss is the best
      broken return minus the method's.
- title: Recovery
  figures:
    recovery: >-
      Steps from the fault until the policy regains the threshold share of its score before it.
      Seeds that never do count in the median, and there is no dot when they are half or more.
    recovery-seconds: >-
      The computing time that those steps took. For adapt=twin it includes the diagnosis and all
      learning in the simulator.
    regret: Return lost against the time before the fault, averaged over the rest of the run.
  tables:
    recovery: >-
      The drop at the fault, the regret after it, and the steps to recover. Regret is an average
      over the run, so it compares only equal budgets.
- title: Transfer against no transfer
  figures:
    transfer: The same learner from scratch (grey), and with what it kept from the healthy robot.
  tables:
    transfer: >-
      Return gained by transfer at the start (jump-start), on average and at the last evaluation
      that both reached, with Welch's intervals.
- title: Severity
  figures:
    severity: Final results against the fault's main number, in its own units.
  tables:
    severity: Faults that were run at several severities.
- title: Falls
  figures:
    falls: >-
      The share of the final episodes that the task ended before their time limit. On a legged
      robot, that is a fall.
    fall-curves: The same share at each evaluation.
  tables:
    falls: The share of falls at the end, and for the frozen policy on the curve's episodes.
- title: Diagnoses
  figures: {}
  tables:
    diagnoses: >-
      What each run with adapt=twin made of the real robot's log, beside the fault that it really
      had, and whether the robot got the new policy or kept the old.
- title: Stress tests
  figures:
    stress: >-
      The policy, without learning, under each kind of fault on each part. Darker is worse. Of
      several tested seeds the first is drawn, and the tables have all.
  tables:
    stress: One row for each stress test. The means are over all of its cases.
    breaking_points: The mildest severity at which each part gives way, with the weakest first.
- title: Videos
  figures: {}
  tables: {}
  videos: The films in the runs' folders, with the healthy robot on the left.
- title: Time and memory
  figures:
    cost: >-
      Each method's median over faults. Seeds train in stacks: time is divided among a stack's
      seeds, and memory is the whole stack's.
  tables:
    cost: Columns marked shared are for the whole stack. Extra steps lie outside the budget.
- title: Runs
  figures: {}
  tables:
    coverage: Each row is one pool of seeds. Different tasks, settings or budgets are never pooled.
    seeds: One row for each seed.

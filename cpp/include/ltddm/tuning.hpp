#pragma once

#include <string>
#include <vector>

namespace ltddm::timer_net {

// Each value that steers the learner of hidden timers, with its default. A benchmark may set
// others. Evidence, tolls and prices are in nats, and a worth is evidence for each event of one
// output.
// clang-format off
#define LTDDM_TUNING(X)                                                                             \
  /* The screen, which divides the streams among circuits. */                                       \
  X(screened, 1)             /* 0 puts all streams together */                                      \
  X(screen_events, 300)      /* of each stream */                                                   \
  X(screen_margin, 0)        /* beyond what the best of all the tests gives by chance */            \
  X(most_outputs, 63)        /* in one circuit */                                                   \
  /* The sample on which timers are chosen. */                                                      \
  X(sample_events, 44)       /* over the root of the outputs, and times all the events */           \
  X(sample_growth, 0.6)      /* to this power; */                                                   \
  X(rare_events, 200)        /* but it has so many of each output, if there are */                  \
  X(points_for_event, 3)     /* at which it measures exposure, */                                   \
  X(least_points, 10000)     /* or so many in all, if that is more */                               \
  X(even_share, 0.25)        /* of the points, that are spread over all the time, */                \
  X(daily_share, 0.5)        /* and of those, that go to the times of day that have events */       \
  X(late_share, 0.1)         /* that lie shortly before an event; the rest follow the hazard */     \
  X(missed_nats, 0.15)       /* by which the finish lowers events' log drift if it missed windows */\
  X(most_samples, 3)         /* that are then drawn, */                                             \
  X(resampled_outputs, 8)    /* for a circuit that has at most these, or else few events */         \
  /* Phases. */                                                                                     \
  X(clock_phases, 24)        /* of a running dial, before its wide ones are split */                \
  X(level_phases, 10)        /* of a level */                                                       \
  X(coarse_phases, 4)        /* of a timer that a table is across */                                \
  X(holes, 48)               /* the most edges that go beside stretches with no events */           \
  X(recut_worth, 0.1)        /* at which a recruit's phases are cut again, for its own outputs, */  \
  X(finer_evidence, 3000)    /* and above which they are then finer */                              \
  X(joining_nats, 0.1)       /* that the joining of two phases may lose, */                         \
  X(joining_for_event, 6e-5) /* and this much more for each event */                                \
  /* The search. */                                                                                 \
  X(calendar_first, 1)       /* 0 lets the calendar compete with the rest */                        \
  X(burst_toll, 1)           /* for each row and event of a burst, for it to be asked first */      \
  X(closing_events, 20)      /* expected in hours that had none, at which those are closed */       \
  X(first_recruits, 8)       /* the most in the first wave, which has no pairs */                   \
  X(paired_timers, 3)        /* that each later wave tries with every other dial */                 \
  X(finalists, 16)           /* of one timer's pairs, that are judged on the whole sample */        \
  X(near_best, 0.5)          /* the share of the best merit that will do among many events */       \
  X(wave_worth, 0.15)        /* that a wave must gain for there to be another */                    \
  X(most_waves, 5)                                                                                  \
  X(most_recruits, 72)       /* besides one for each output */                                      \
  /* Tolls, which are prior odds against a table, and prices, which are for its time. */            \
  X(table_toll, 0.5)                                                                                \
  X(pair_toll, 1.5)                                                                                 \
  X(output_toll, 0.5)        /* for each output that it drives */                                   \
  X(foreign_toll, 0.2)       /* more for another stream's dial, times the log of their number */    \
  X(given_toll, 1)           /* more for a feature, times the log of their number */                \
  X(common_toll, 2)          /* for gains that all outputs have in common */                        \
  X(batch_toll, 4)           /* for each row that reads a date, times the trials that share one */  \
  X(scarce_tolls, 2)         /* so many times more of each, where events are few */                 \
  X(trust, 8)                /* off a plain timer's or a stimulus's, over the number of events */   \
  X(table_price, 3e-5)       /* for each event */                                                   \
  X(change_price, 1e-4)      /* for each change of phase */                                         \
  X(row_price, 0.03)                                                                                \
  X(pair_cells, 2000)        /* in the almanac, beyond which it takes no more pairs */              \
  /* What holds up when the data changes. */                                                        \
  X(favours, 1)              /* how far the kinds' favours count */                                 \
  X(near_cue_favour, 1.45)   /* for the time since a cue that came shortly before */                \
  X(frail_toll, 0.7)         /* for each event, on a clock beside a sharp and sturdier one */       \
  X(left_to_others, 0.5)     /* of a recruit's gains, where events are few */                       \
  /* The finish, on the exact likelihood. */                                                        \
  X(updates, 25)             /* of all the gains */                                                 \
  X(more_updates, 0.2)       /* times the root of the number of events */                           \
  X(batch_events, 450)       /* that one update looks at, */                                        \
  X(passes, 1.2)             /* besides its part of so many passes over the data */                 \
  X(second_say, 0.01)        /* the variance of the gains that the sample gave no evidence for */   \
  X(least_ties, 0.01)        /* the share of events that may share a step, for a chain to pay */    \
  X(certainties, 1)          /* 0 gives no gates to the outputs that only ever follow others */     \
  X(excluding_events, 8)     /* expected of two streams that never overlap, to shut each other out */\
  X(plain_timers, 1)         /* 0 gives none to the outputs that have few waits */                  \
  /* Whether trials end. */                                                                         \
  X(ending_rounds, 2)        /* of EM, at the most; 0 learns no ending */                           \
  X(ending_events, 30000)    /* about the most that it is learned from */                           \
  X(ending_points, 8)        /* for each trial, at about the most */                                \
  /* The arrivals of a busy stream. */                                                              \
  X(busy_events, 200)        /* in each trial, for a stream to have them */                         \
  X(arrival_events, 8000)    /* the most on which a baseline is learned, */                         \
  X(arrival_points, 2)       /* with so many points for each, */                                    \
  X(fewest_points, 4000)     /* or so many in all, if that is more */                               \
  X(arrival_worth, 8)        /* the most events that one of those is evidence for */                \
  X(day_toll, 0.25)          /* the batch that a unit of a day's excess dispersion counts as */     \
  X(bin_events, 16)          /* that are expected between two revisions of a level, */              \
  X(most_bins, 1000)         /* unless that makes more than these in training */                    \
  /* The rehearsal, in which the network plays by itself. */                                        \
  X(most_rehearsals, 7)                                                                             \
  X(rate_tolerance, 0.1)     /* the log of the factor by which the events may be too few or many */ \
  X(most_mended, 0.8)        /* the log of the factor by which rates may move to mend that */       \
  X(patience, 1)             /* 0 lets a played output wait for a missed cue for ever */
// clang-format on

struct Tuning {
#define LTDDM_FIELD(name, value) double name = value;
  LTDDM_TUNING(LTDDM_FIELD)
#undef LTDDM_FIELD
  std::vector<std::string> without;  // kinds of timer that are not tried
};

}  // namespace ltddm::timer_net

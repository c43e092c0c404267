"""The figures printed in Tables 1 to 3 of Cimolino and Rivest (arXiv:2106.02742)."""

import pandas as pd

_ = float("nan")

PRINTED = pd.DataFrame(
    [
        ("Heartbeat", "TDDM", 0.23, 0.36, 0.28, 0.80, 10_497.5, 8),
        ("Heartbeat", "LTDDM", 0.19, 0.31, 0.24, 0.79, 9_720.5, 95),
        ("Heartbeat", "LSTM", 0.52, 0.03, 0.06, 0.89, 2_903_001.5, 949),
        ("Heartbeat", "Reactive", _, _, _, _, 1_654.0, _),
        ("Heartbeat", "Majority", _, _, _, 0.89, _, _),
        ("Music", "TDDM", 0.32, 0.68, 0.43, 0.82, 21_032.5, 48),
        ("Music", "LTDDM", 0.34, 0.75, 0.46, 0.84, 18_817.0, 7),
        ("Music", "LSTM", 0.48, 0.48, 0.48, 0.98, 3_161.5, 50),
        ("Music", "Reactive", _, _, _, _, 3_161.5, _),
        ("Music", "Majority", _, _, _, 0.93, _, _),
        ("Stock", "TDDM", 0.60, 0.61, 0.60, 0.53, 260_163.5, 7),
        ("Stock", "LTDDM", 0.60, 0.62, 0.61, 0.54, 246_553.0, 6),
        ("Stock", "LSTM", 1.00, 1.00, 1.00, 1.00, 4.0, 175),
        ("Stock", "Reactive", _, _, _, _, 6_183.0, _),
        ("Stock", "Majority", _, _, _, 0.60, _, _),
    ],
    columns=["task", "family", "precision", "recall", "f1", "accuracy", "ste", "converged"],
).set_index(["task", "family"])

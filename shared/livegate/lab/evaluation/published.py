"""What the two papers report, and the settings with which their authors' code got it. Error rates are in percent."""

from livegate.lab.databases.layouts import CASIA, MASKS, REPLAY, UVAD

# Pinto, Pedrini, Schwartz and Rocha (2015): FAR, FRR and HTER for each video.
CUBES = {  # words in each book, how they are chosen, and cubes a video
    REPLAY: (320, "k-means", 300),
    CASIA: (160, "k-means", 1200),
    UVAD: (360, "random", 1200),
    MASKS: (80, "k-means", 1200),
}
PROTOCOL = {REPLAY: "I", CASIA: "II", UVAD: "III", MASKS: "IV"}
# The pattern picks a row's recordings by name; a pattern of attacks leaves the live ones in.
WITHIN: dict[str, dict[str, tuple[str, tuple[float | None, ...]]]] = {
    REPLAY: {
        "high-definition attacks": ("/client|/attack_highdef", (10.63, 1.25, 5.94)),
        "mobile attacks": ("/client|/attack_mobile", (0.0, 1.25, 0.63)),
        "print attacks": ("/client|/attack_print", (0.0, 1.25, 0.63)),
        "hand-held attacks": ("/client|/hand/", (1.0, 1.25, 1.13)),
        "fixed attacks": ("/client|/fixed/", (7.5, 1.25, 4.38)),
        "all": ("", (4.25, 1.25, 2.75)),
    },
    CASIA: {
        "low quality": ("/[2468]$", (10.0, 10.0, 10.0)),
        "normal quality": ("/[1357]$", (17.78, 20.0, 18.89)),
        "high quality": ("/hr_", (13.33, 13.33, 13.33)),
        "warped photos": ("/([1234]|hr_[12])$", (7.78, 8.89, 8.33)),
        "cut photos": ("/([1256]|hr_[13])$", (22.22, 22.22, 22.22)),
        "videos": ("/([1278]|hr_[14])$", (8.89, 8.89, 8.89)),
        "all": ("", (14.07, 14.44, 14.26)),
    },
    UVAD: {"all": ("", (44.73, 15.0, 29.87))},
    MASKS: {"all": ("", (None, None, 8.0))},
}
ACROSS = {
    (CASIA, MASKS): (88.0, 4.0, 46.0),
    (CASIA, REPLAY): (32.5, 36.25, 34.38),
    (CASIA, UVAD): (38.61, 41.67, 40.14),
    (REPLAY, MASKS): (52.0, 44.0, 48.0),
    (REPLAY, CASIA): (0.0, 100.0, 50.0),
    (REPLAY, UVAD): (5.74, 83.33, 44.54),
    (UVAD, MASKS): (84.0, 4.0, 44.0),
    (UVAD, CASIA): (13.7, 63.33, 38.52),
    (UVAD, REPLAY): (79.25, 6.25, 42.75),
}

# Chingovska and Anjos (2015), on Replay-Attack, for each frame. Pairs are (general, client-specific).
CUES = ("lbp", "lbp-top", "motion")
ATTACKS = ("print", "digital", "video")
GRANDTEST = {  # FAR, FRR and HTER
    ("lbp", "svm"): ((9.56, 21.29, 15.42), (8.2, 11.53, 9.87)),
    ("lbp", "gmm"): ((17.93, 25.45, 21.69), (9.0, 11.17, 10.09)),
    ("lbp-top", "svm"): ((4.45, 12.6, 8.53), (3.0, 4.9, 3.95)),
    ("lbp-top", "gmm"): ((8.38, 16.92, 12.65), (5.36, 7.37, 6.36)),
    ("motion", "svm"): ((12.95, 10.12, 11.53), (9.29, 13.25, 11.27)),
    ("motion", "gmm"): ((13.91, 11.14, 12.52), (9.4, 9.92, 9.66)),
}
BEST = {  # the HTER of the best cue and classifier
    "grandtest": (8.53, 3.95),
    "print": (5.95, 1.15),
    "digital": (8.74, 3.99),
    "video": (5.73, 3.41),
    "unseen print": (28.27, 5.0),
    "unseen digital": (16.55, 6.02),
    "unseen video": (9.39, 5.09),
}
# For each of CUES: real and attack components of the general mixtures; those of the client's, and the relevance.
# The recipes have grandtest's.
MIXTURES = {
    "print": ((250, 235, 160, 20, 1), (5, 10, 300, 210, 1), (35, 5, 70, 10, 1)),
    "digital": ((15, 35, 250, 5, 4), (10, 15, 300, 35, 3), (100, 115, 100, 165, 1)),
    "video": ((5, 20, 275, 15, 5), (5, 30, 295, 55, 5), (10, 60, 15, 230, 5)),
    "unseen print": ((5, 10, 250, 10, 3), (5, 30, 240, 85, 5), (100, 295, 45, 65, 2)),
    "unseen digital": ((5, 15, 280, 15, 3), (10, 75, 240, 80, 5), (10, 240, 15, 90, 5)),
    "unseen video": ((5, 10, 275, 20, 1), (5, 25, 295, 60, 5), (45, 165, 50, 100, 1)),
}

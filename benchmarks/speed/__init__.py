"""Each feature timed through the interface that users call, beside a baseline in the same run."""

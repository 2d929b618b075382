"""Hypothesis strategies for awkward spaces and results."""

from hypothesis import strategies as st

from botui import Choice, Integer, Real

sizes = st.sampled_from([1e-200, 1e-9, 0.1, 0.3, 1.0, 7.0, 1e6, 1e200])
parameters = st.one_of(
    st.builds(lambda size, low, width: Real(size * low, size * (low + width)), sizes, st.integers(-9, 9), st.just(3)),
    st.builds(lambda low, times: Real(low, low * times, log=True), sizes, st.sampled_from([1.001, 10, 1e50])),
    st.builds(
        Real, st.sampled_from([0.1, 0.25]), st.sampled_from([1, 7.3]), st.booleans(), st.sampled_from([0.05, 0.3])
    ),
    st.builds(Integer, st.integers(1, 3), st.sampled_from([6, 1000, 10**12]), st.booleans(), st.integers(1, 3)),
    st.builds(Choice, st.lists(st.sampled_from(["a", "b", None, 2, 0.5, -3]), min_size=1, max_size=4, unique=True)),
)
spaces = st.lists(parameters, min_size=1, max_size=5).map(lambda each: {f"p{i}": p for i, p in enumerate(each)})
results = st.one_of(st.floats(), st.sampled_from([0.0, 1.0, None]), st.floats(-3, 3))

"""Which steps of a learning curve are saved. Steps count from 1."""

DENSE = 512  # steps, which are all saved
PER_DOUBLING = 32  # after those. So a curve of a million steps has under 900 points


def is_kept(step: int) -> bool:
    """A curve's last step is saved too."""
    return step <= DENSE or step % (2 ** (step.bit_length() - 1) // PER_DOUBLING) == 0

"""The kinds of job that runs queue. They are stored in jobs, so they never change."""

ADVANCE = "runs.advance"
WAKE = "runs.wake"
TAKE_UP_FOLLOW_UP = "runs.take_up_follow_up"
FORGET = "runs.forget"
RELEASE_SEAT = "runs.release_seat"
RELEASE_WAITING = "runs.release_waiting"
PRICE_AGAIN = "runs.price_again"

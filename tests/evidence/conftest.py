import pytest

from tests.support.shop import look_up_the_order


@pytest.fixture
def order(owner, desk):
    return look_up_the_order(owner)

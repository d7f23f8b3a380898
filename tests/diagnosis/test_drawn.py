"""Randomly drawn settings and injected faults. `trials` has the checks, and a longer sweep."""

import pytest

from tests.diagnosis import trials

pytestmark = pytest.mark.usefixtures("small_calls")


@pytest.mark.parametrize("seed", range(100))
def test_a_sound_rotation_is_identified_and_raises_no_alarm(seed):
    trials.sound_trial(seed)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("fault", trials.FAULTS, ids=lambda fault: fault.__name__)
def test_a_fault_is_reported_under_its_own_name(fault, seed):
    trials.fault_trial(fault, seed)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("departure", trials.DEPARTURES, ids=trials.DEPARTURES.get)
def test_a_departure_from_the_contract_is_named(departure, seed):
    trials.departure_trial(departure, seed)

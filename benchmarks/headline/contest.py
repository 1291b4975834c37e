"""One workload, ready to be timed."""

from dataclasses import dataclass, field

from harness.timing import OURS, Call, contenders, cores, race, settle, turn

_TURN_SECONDS = 0.05
_PLAINLY_SLOWER = 1.6


@dataclass
class Contest:
    """Calls that each do the same `images` images."""

    images: int
    ours: Call
    peers: dict[str, Call]
    by_hand: dict[str, Call] = field(default_factory=dict)
    """Code written for this one workload. It is shown for reference, and is no peer."""
    cores: int = 1

    def run(self, rounds: int) -> dict[str, float]:
        """Microseconds an image. A plainly slower peer gets one turn only."""
        with cores(self.cores):
            for call in (self.ours, *self.peers.values(), *self.by_hand.values()):
                call()
            settle()
            probes = {name: turn(call, _TURN_SECONDS) for name, call in self.peers.items()}
            close = {name: self.peers[name] for name in contenders(probes, _PLAINLY_SLOWER)}
            times = probes | race({OURS: self.ours} | close | self.by_hand, rounds, _TURN_SECONDS)
        return {name: time / self.images * 1e6 for name, time in times.items()}

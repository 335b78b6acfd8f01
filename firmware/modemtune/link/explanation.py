"""Why a scheme was chosen."""

from modemtune.checks import whole
from modemtune.fixed import to_milli

TYPE_CHECKING = False
if TYPE_CHECKING:
    from modemtune.link.goal import Goal
    from modemtune.link.interfaces import Policy
    from modemtune.schemes import Schemes


class Row:
    """One scheme's standing. Worth is in the objective's unit, bit/s or bit/J."""

    def __init__(self, schemes: "Schemes", policy: "Policy", scheme: int) -> None:
        earned, spent = schemes.worth_fraction(scheme)
        delivered, lost = policy.evidence(scheme)
        self.scheme = scheme
        self.worth = earned // spent
        self.delivered = delivered + 128 >> 8
        self.lost = lost + 128 >> 8
        self.estimate_milli = to_milli(policy.estimate(scheme))
        self.optimism_milli = to_milli(policy.optimism(scheme))
        self.expected = earned * self.estimate_milli // (1000 * spent)
        self.hoped = earned * self.optimism_milli // (1000 * spent)


class Explanation:
    """`reason`, and `rows`: the last choice, then the best of the other allowed schemes."""

    def __init__(
        self,
        schemes: "Schemes",
        policy: "Policy",
        allowed: bytearray,
        pinned: "int | None",
        goal: "Goal",
        chosen: int,
        count: int,
    ) -> None:
        count = whole("count", count, 1, 4096)
        self.chosen = chosen
        ranks: list[tuple[bool, int, int]] = []
        own = best = leader = -1
        for scheme in range(len(schemes)):
            if allowed[scheme] or scheme == self.chosen:
                if scheme == chosen or goal.score(scheme, 32768, 32768) > best:
                    mean = policy.estimate(scheme) << 3 or 1
                    score = goal.score(scheme, mean, mean)
                    own = score if scheme == chosen else own
                    if score > best:
                        best, leader = score, scheme
                earned, spent = schemes.worth_fraction(scheme)
                optimism = to_milli(policy.optimism(scheme))
                rank = -1000 * earned * optimism // spent  # fine, for a few bits a joule
                ranks.append((scheme != chosen, rank, scheme))
                ranks.sort()
                del ranks[count:]
        self.rows = [Row(schemes, policy, scheme) for _, _, scheme in ranks]
        if self.chosen < 0:
            self.reason = "nothing has been chosen yet"
        elif not allowed[chosen]:
            self.reason = "chosen before the limits changed, and no longer allowed"
        elif self.chosen == pinned:
            self.reason = "pinned by the operator"
        elif own < best:
            self.reason = f"a trial: it may beat scheme {leader}, the best so far"
        elif goal.floor:
            self.reason = "expected to do the best under the minimum delivery"
        else:
            self.reason = "expected to earn the most of the schemes allowed"

    def __str__(self) -> str:
        title = self.reason if self.chosen < 0 else f"scheme {self.chosen}: {self.reason}"
        lines = [title, "scheme      worth delivered   lost estimate optimism   expected"]
        for r in self.rows:
            lines.append(
                f"{r.scheme:6} {r.worth:10} {r.delivered:9} {r.lost:6} "
                + f"{_percent(r.estimate_milli):>8} {_percent(r.optimism_milli):>8} {r.expected:10}"
            )
        return "\n".join(lines)


def _percent(milli: int) -> str:
    return f"{milli // 10}.{milli % 10}%"

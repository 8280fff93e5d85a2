"""Small values that a driver and its workers share, and that outlive a worker's death."""

from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy


@ray.remote(num_cpus=0)
class _Holder:
    def __init__(self) -> None:
        self._values: dict[str, Any] = {}

    def call(self, method: str, *arguments: Any) -> Any:
        return getattr(self._values, method)(*arguments)


class SharedValues:
    """Make one on the driver, in a `with` block, and send it along. It lives on the driver's node."""

    def __enter__(self) -> SharedValues:
        here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
        self._holder = _Holder.options(scheduling_strategy=here).remote()  # type: ignore[attr-defined]
        return self

    def __exit__(self, *_: object) -> None:
        ray.kill(self._holder)

    def get(self, key: str, default: Any = None) -> Any:
        return self._call("get", key, default)

    def put(self, key: str, value: Any) -> None:
        self._call("update", {key: value})

    def remove(self, key: str) -> None:
        self._call("pop", key, None)

    def values(self) -> list[Any]:
        return list(self._call("copy").values())

    def is_open(self) -> bool:
        """False once the driver has left the block, or died."""
        try:
            self.get("")
        except ray.exceptions.ActorDiedError:
            return False
        except ray.exceptions.ActorUnavailableError:  # the network may come back
            pass
        return True

    def _call(self, *call: Any) -> Any:
        return ray.get(self._holder.call.remote(*call))

"""Short notes between a driver and its workers, which outlive a worker's death."""

import uuid

from ray.experimental import internal_kv


class Notes:
    """Kept in the Ray head's memory. Make one on the driver and send it along."""

    def __init__(self) -> None:
        self._prefix = f"genes/{uuid.uuid4().hex}/"

    def get(self, key: str) -> str:
        return (internal_kv._internal_kv_get(self._prefix + key) or b"").decode()

    def put(self, key: str, value: str) -> None:
        internal_kv._internal_kv_put(self._prefix + key, value, overwrite=True)

    def remove(self, key: str) -> None:
        internal_kv._internal_kv_del(self._prefix + key)

    def clear(self) -> None:
        internal_kv._internal_kv_del(self._prefix, del_by_prefix=True)

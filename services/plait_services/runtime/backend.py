"""The stores that a process works with: embedded ones, unless the settings name servers."""

import re
import tempfile
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

from plait.domain.errors import PlaitError
from plait_services.runtime.access import Tokens
from plait_services.runtime.config import Config
from plait_services.runtime.database import engine_for
from plait_services.runtime.events import Bus, LocalBus, Outbox
from plait_services.runtime.jobs import Jobs
from plait_services.runtime.live import InMemory, InRedis, Live
from plait_services.runtime.peers import Peers
from plait_services.runtime.projects import Projects


class Backend:
    def __init__(self, config: Config) -> None:
        self.config, self.engine = config, engine_for(config)
        self.live: Live = InRedis(config.redis_url) if config.redis_url else InMemory()
        self.bus: Bus = LocalBus()
        if config.kafka:
            from plait_services.runtime.kafka_bus import KafkaBus

            self.bus = KafkaBus(config)
        self.outbox = Outbox(self.engine, self.bus)
        self.tokens = Tokens(self.engine, self.live, config)
        self.projects = Projects(self.engine, config)
        self.jobs = Jobs(self.engine, self.outbox, self.live, config)
        self.peers = Peers(config)
        # For each of a few projects, what its last job here opened.
        self.last_opened: Callable[[str], deque[Any]] = lru_cache(4)(lambda _: deque(maxlen=1))

    @contextmanager
    def workspace(self) -> Iterator[Path]:
        """A folder for a client's files. An error names them as the client does, without the server's path."""
        root = Path(self.config.folder).resolve()
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
        (root / "work").mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=root / "work") as folder:
            try:
                yield Path(folder)
            except PlaitError as error:
                raise type(error)(re.sub(rf"{re.escape(folder)}/\w+/", "", str(error))) from None

    def close(self) -> None:
        self.bus.close()
        self.engine.dispose()

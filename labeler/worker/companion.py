"""A worker in a process of its own beside a web server, so that it never slows a request."""

import logging
import multiprocessing
import signal
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from labeler.logs import configure_logs
from labeler.service.installation import Installation
from labeler.worker.executors import when_parent_ends
from labeler.worker.loop import work
from labeler.worker.settings import WorkerSettings

logger = logging.getLogger(__name__)

_STOP_SECONDS = 15


@contextmanager
def companion_worker(
    site: Installation, settings: WorkerSettings, log_level: str
) -> Iterator[None]:
    """It is started again if it ends, and it ends with this process, however that does."""
    stop = threading.Event()
    arguments = (site.home, site.database.url, settings, log_level)

    def supervise() -> None:
        while not stop.is_set():
            process = multiprocessing.get_context("spawn").Process(target=_main, args=arguments)
            process.start()
            while not stop.wait(1) and process.is_alive():
                pass
            if not stop.is_set():
                logger.error("the worker ended with code %s; starting another", process.exitcode)
            process.terminate()
            process.join(_STOP_SECONDS)
            process.kill()

    supervisor = threading.Thread(target=supervise)
    supervisor.start()
    try:
        yield
    finally:
        stop.set()
        supervisor.join()


def _main(home: Path, database_url: str, settings: WorkerSettings, log_level: str) -> None:
    stop = threading.Event()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, lambda *_: stop.set())
    when_parent_ends(stop.set)
    configure_logs(log_level)
    with closing(Installation(home, database_url)) as site:
        work(site, settings, stop)

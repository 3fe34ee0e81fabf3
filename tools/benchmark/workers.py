"""Runs jobs in forked processes, which compile side by side and may hang or crash."""

import multiprocessing
import os
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from multiprocessing.connection import Connection

from workload import Json

#: Takes the name of the stage that a job begins.
Announce = Callable[[str], None]
#: Compiles, and returns what measures.
Job = Callable[[Announce], Callable[[], Json]]

MEASURING_SECONDS = 60


def work(pipe: Connection, job: Job, cores: Sequence[int]) -> None:
    """Answers twice: when it has compiled, and after it has been told to measure."""
    try:
        if cores:
            os.sched_setaffinity(0, cores)
        measure = job(lambda stage: pipe.send((stage, time.time())))
        pipe.send({})
        pipe.recv()
        pipe.send(measure())
    except Exception:
        pipe.send({"failure": traceback.format_exc()})


class Worker:
    def __init__(self, job: Job, timeout: float, cores: Sequence[int] = ()) -> None:
        context = multiprocessing.get_context("fork")
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=work, args=(theirs, job, cores))
        self.process.start()
        theirs.close()
        self.cores, self.stages = cores, [("starting", time.time())]
        self.deadline = time.time() + timeout

    def poll(self, patience: float = 0) -> Json | None:
        """Returns the next answer if there is one. A worker that fails is ended."""
        try:
            while self.pipe.poll(patience):
                if isinstance(message := self.pipe.recv(), dict):
                    return self._end(message) if "failure" in message else message
                self.stages.append(message)
        except (EOFError, ConnectionError):
            return self._fail("crashed")
        return self._fail("timeout") if time.time() > self.deadline else None

    def wait(self) -> Json:
        while (answer := self.poll(0.1)) is None:
            pass
        return answer

    def measure(self) -> Json:
        self.stages = [("measuring", time.time())]
        self.deadline = time.time() + MEASURING_SECONDS
        with suppress(ConnectionError):
            self.pipe.send("measure")
        return self._end(self.wait())

    def _fail(self, how: str) -> Json:
        spans = pairwise([*self.stages, ("", time.time())])
        times = ", ".join(f"{stage} {end - start:.0f} s" for (stage, start), (_, end) in spans)
        return self._end({"failure": f"{how} while {self.stages[-1][0]} ({times})"})

    def _end(self, answer: Json) -> Json:
        self.process.kill()
        self.process.join()
        return answer


def run_together(jobs: Sequence[Job], timeout: float) -> Iterator[Json]:
    """Compiles them all side by side, and then measures one at a time."""
    workers = [Worker(job, timeout) for job in jobs]
    failures = [worker.wait() for worker in workers]
    for worker, failure in zip(workers, failures, strict=True):
        yield failure or worker.measure()


def run_apart(jobs: Sequence[Job], timeout: float, cores: int, at_once: int) -> Iterator[Json]:
    """Gives each job so many `cores` of its own, as they come free. Answers keep their order."""
    own = sorted(os.sched_getaffinity(0))
    free = [own[first : first + cores] for first in range(0, len(own) - cores + 1, cores)][:at_once]
    waiting = list(enumerate(jobs))
    running: dict[int, Worker] = {}
    answers: dict[int, Json] = {}
    for wanted in range(len(jobs)):
        while wanted not in answers:
            while waiting and free:
                index, job = waiting.pop(0)
                running[index] = Worker(job, timeout, free.pop())
            time.sleep(0.1)
            for index, worker in list(running.items()):
                if (failure := worker.poll()) is not None:
                    answers[index] = failure or worker.measure()
                    free.append(running.pop(index).cores)
        yield answers.pop(wanted)

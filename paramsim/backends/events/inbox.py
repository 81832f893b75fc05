"""The messages that a task has yet to receive."""

from collections import deque
from collections.abc import Hashable
from heapq import heapify, heappop, heappush
from itertools import count
from typing import TypeAlias

from paramsim.backends.events.links import Message

Slot: TypeAlias = tuple[int, Hashable]  # the sender and the tag


class Inbox:
    """A queue for each sender and tag. A message enters as soon as its arrival is known."""

    __slots__ = ("_dma", "_heads", "_serial", "queues")

    def __init__(self, dma: bool) -> None:
        self._dma = dma
        self.queues: dict[Slot, deque[Message]] = {}
        # For a tag that was asked for from any sender: its queues' heads, and some stale ones.
        self._heads: dict[Hashable, list[tuple[int, int, int, Message]]] = {}
        self._serial = count()

    def noticed(self, message: Message) -> int:
        """Without DMA, the processor must be there from the first byte."""
        return message.arrival if self._dma else message.arrival - message.wire

    def put(self, message: Message, tag: Hashable) -> bool:
        """Returns whether the message is first in its queue."""
        queue = self.queues.setdefault((message.sender, tag), deque())
        queue.append(message)
        if len(queue) == 1 and tag in self._heads:
            heappush(self._heads[tag], self._entry(message))
        return len(queue) == 1

    def take(self, sender: int, tag: Hashable) -> Message:
        queue = self.queues[sender, tag]
        message = queue.popleft()
        if not queue:
            del self.queues[sender, tag]
        elif tag in self._heads:
            heappush(self._heads[tag], self._entry(queue[0]))
        return message

    def first(self, tag: Hashable) -> Message | None:
        """The earliest message with this tag, and of the lowest sender on a tie."""
        if tag not in self._heads:
            queues = self.queues.items()
            self._heads[tag] = [self._entry(queue[0]) for (_, its), queue in queues if its == tag]
            heapify(self._heads[tag])
        heads = self._heads[tag]
        while heads:
            message = heads[0][-1]
            if (queue := self.queues.get((message.sender, tag))) and queue[0] is message:
                return message
            heappop(heads)
        return None

    def _entry(self, message: Message) -> tuple[int, int, int, Message]:
        return self.noticed(message), message.sender, next(self._serial), message

"""`ebenezer serve`, rigged to die by SIGKILL at a chosen call, and never to have acked a message.

python -m tests.faults.crashing SERVICE before|after MODULE:FUNCTION TEXT_IN_ITS_ARGUMENTS
"""

import inspect
import os
import pkgutil
import signal
import sys

import aio_pika
import uvloop

from ebenezer.runtime.service import serve
from ebenezer.runtime.settings import load_settings


def rig(moment, name, text):
    path, _, attribute = name.rpartition("." if "." in name.partition(":")[2] else ":")
    owner = pkgutil.resolve_name(path)
    original = getattr(owner, attribute)

    def die_if(now, args):
        if now == moment and text in repr(args):
            os.kill(os.getpid(), signal.SIGKILL)

    def plain(*args):
        die_if("before", args)
        return original(*args)

    async def awaited(*args):
        result = await plain(*args)
        die_if("after", args)
        return result

    setattr(owner, attribute, awaited if inspect.iscoroutinefunction(original) else plain)


async def _no_ack(_):
    pass


if __name__ == "__main__":
    service, *point = sys.argv[1:]
    rig(*point)
    if not os.environ.get("ACKS"):
        aio_pika.IncomingMessage.ack = _no_ack
    uvloop.run(serve([service], load_settings()))

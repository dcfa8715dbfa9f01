"""Runs surfaces in this process, and prints how often one was decoded into while a request had it.

Usage: python -m tests.intel.holding VIDEO [lets-go]. `lets-go` plants that fault.
"""

import ctypes
import json
import sys
from dataclasses import replace

import ovdiag
from ovdiag.engine.surfaces import Sharing
from ovdiag.engine.video.libavcodec import libavcodec
from ovdiag.engine.video.vaapi import Surface

make_feed, planes_of, make_surface = Sharing.feed, Sharing.planes_of, Surface.__init__
in_requests, wrapped, seen = {}, [], {"overwritten": 0, "frames": 0, "surfaces": set()}


def watched_feed(sharing, compiled, requests, *rest):
    feed = make_feed(sharing, compiled, requests, *rest)

    def put(slot, frame):
        in_requests.pop(id(requests[slot]), None)
        feed.put(slot, frame)
        in_requests[id(requests[slot])] = wrapped.pop()

    return replace(feed, put=put)


def watched_planes(sharing, surface):
    wrapped.append(surface.number)
    return planes_of(sharing, surface)


def watched_surface(surface, frame, time_base):
    make_surface(surface, frame, time_base)
    seen["overwritten"] += surface.number in [*in_requests.values()]
    seen["frames"] += 1
    seen["surfaces"].add(surface.number)
    if "lets-go" in sys.argv:
        lib = libavcodec()
        lib.call.av_buffer_unref(ctypes.byref(lib.field(frame, "AVFrame.buf")))


Sharing.feed, Sharing.planes_of, Surface.__init__ = watched_feed, watched_planes, watched_surface
feeds = []
for mode, decode in (("sync", "serial"), ("async", "serial"), ("async", "overlapped")):
    in_requests.clear()
    settings = {"mode": mode, "decode": decode, "also": "builtin:tiny", "feed": "surface"}
    report = ovdiag.run(
        "builtin:tiny", source=sys.argv[1], seconds=0.3, in_process=True, **settings
    )
    feeds.append(report.runs[0].effective.feed)
print(json.dumps(seen | {"surfaces": len(seen["surfaces"]), "feeds": feeds}))

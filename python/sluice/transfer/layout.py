"""The names through which a transfer and its workers talk, at either end.

    .sluice-transfer/
        lease-OWNER-BEAT/           the transfer is alive
        ID/tree/                    files that have arrived, until they get their final names
        ID/inbox/
            open-RUN/               workers of this run are wanted
            RUN-N.order             a group to pack
            RUN-N.sluice            an archive: packed, or waiting to be unpacked
            alive-RUN-WORKER-BEAT   a worker is alive
            claim-RUN-TASK          a worker has taken a task
            failed-RUN-WORKER       why a worker gave up, in JSON
            contents-RUN            all that the folder holds
            finish-RUN/             all has been sent
            finished-RUN            all is in place

ID lasts as long as the journal; RUN is new with each start.
"""

WORK = ".sluice-transfer"
LEASE = "lease-"
TREE = "tree"
INBOX = "inbox"
ORDER = ".order"
ARCHIVE = ".sluice"
PARTIAL = ".part"
CONTENTS = "contents"

BEAT_SECONDS = 2.0
#: Longer than NFS caches a folder's listing.
SILENCE_SECONDS = 120.0


def join(*names: str) -> str:
    return "/".join(filter(None, names))


def mark(kind: str, run: str, detail: str = "") -> str:
    return f"{kind}-{run}-{detail}" if detail else f"{kind}-{run}"


def is_task(name: str, suffix: str) -> bool:
    return name.endswith(suffix) and not name.startswith(("claim-", "."))

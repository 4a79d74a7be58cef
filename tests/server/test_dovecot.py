"""The shipped Dovecot files, in Dovecot's own IMAP process, which here talks over a pipe."""

import imaplib
import os
import pwd
import shlex
import shutil
from pathlib import Path

import pytest

from tests.server.serving import Served, mail
from tests.servers import require
from tests.servers.process import run

SHIPPED = Path(__file__).parents[2] / "config" / "dovecot"


@pytest.fixture
def server():
    with Served("--store=memory", "--kind=multinomial") as served:
        yield served


@pytest.fixture
def imap(server):
    doveconf, *_ = map(require, ("doveconf", "sievec", "spamc"))
    program = require(f"{run(doveconf, '-c', os.devnull, '-dh', 'libexec_dir').strip()}/imap")
    home = server.folder / "dovecot"
    shutil.copytree(SHIPPED, home)
    for file in home.iterdir():
        text = file.read_text().replace("/etc/dovecot/streamnb", str(home))
        file.write_text(text.replace("7830", str(server.spamd_port)))
    user = pwd.getpwuid(os.getuid()) if os.getuid() else pwd.getpwnam("nobody")  # Dovecot reads no mail as root
    (home / "dovecot.conf").write_text(
        f"""base_dir = {home}/run
        log_path = /dev/stderr
        stats_writer_socket_path =
        ssl = no
        mail_location = maildir:{home}/mail
        mail_uid = {user.pw_uid}
        mail_gid = {user.pw_gid}
        namespace inbox {{
          inbox = yes
          mailbox Papierkorb {{
            special_use = \\Trash
          }}
        }}
        !include 95-streamnb.conf
        """
    )
    server.folder.chmod(0o711)
    os.chown(home, user.pw_uid, user.pw_gid)
    command = ["env", "USER=ann", f"HOME={home}", program, "-c", f"{home}/dovecot.conf"]
    with imaplib.IMAP4_stream(shlex.join(command)) as session:
        yield session


def test_moves_teach_but_deleting_junk_does_not(server, imap):
    def move(source, target):
        imap.create(target)
        assert imap.select(source) == ("OK", [b"1"])
        assert imap.uid("MOVE", "1:*", target)[0] == "OK"
        return server.stats()["classes"]

    imap.append("INBOX", None, None, mail("okapis for sale"))
    assert move("INBOX", "Junk") == {"spam": 1}
    for trash in ("Trash", '"Deleted Items"', "Papierkorb"):
        assert move("Junk", trash) == {"spam": 1}
        assert move(trash, "Junk") == {"spam": 1}
    assert move("Junk", "INBOX") == {"ham": 1}
    assert b"successfully" in server.spamc("-L", "forget", "-u", "ann", message=mail("okapis for sale")).stdout
    assert server.stats()["classes"] == {}

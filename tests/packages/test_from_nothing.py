"""Each way to get freshet, on a system that has nothing else. These take many minutes."""

import os
import platform
import re
import shutil
import signal
import subprocess

import pytest

from packages import dockerfile
from packages.bare_root import BareRoot
from support.agent import BINARY
from support.installed import follow_tutorial, local_account, output_of, public_folder
from support.process import ROOT, Process

pytestmark = pytest.mark.timeout(3600)
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="debootstrap and chroot need root")

APT = "DEBIAN_FRONTEND=noninteractive apt-get --yes --no-install-recommends"


def test_a_clone_builds_installs_and_packs_and_is_then_not_needed(tmp_path):
    """It clones the last commit, without the changes in the tree."""
    clone = tmp_path / "clone"
    output_of("git", "clone", "--quiet", ROOT.as_uri(), clone)
    flags = "CMAKE_FLAGS=-DFRESHET_TESTS=OFF -DFRESHET_WERROR=ON"
    output_of("make", "package", flags, cwd=clone)
    with public_folder() as folder:
        output_of("cmake", "--install", "build", "--prefix", folder / "installed", cwd=clone)
        [tarball] = clone.glob("build/packages/freshet-*.tar.gz")
        (folder / "unpacked").mkdir()
        output_of("tar", "-xf", tarball, "--strip-components=1", "-C", folder / "unpacked")
        shutil.rmtree(clone)
        for prefix in (folder / "installed", folder / "unpacked"):
            assert f"libduckdb.so => {prefix}/" in output_of("ldd", prefix / "bin/freshet")
            account = local_account(prefix.with_suffix(".home"), prefix / "bin")
            follow_tutorial(account, prefix / "share/freshet", tmp_path / f"{prefix.name}.log")


@needs_root
def test_the_deb_brings_all_that_it_needs_and_never_takes_the_data_away(tmp_path):
    output_of("cpack", "--config", BINARY.parent / "CPackConfig.cmake", "-G", "DEB", "-B", tmp_path)
    [package] = tmp_path.glob("freshet_*.deb")
    root = BareRoot(platform.freedesktop_os_release()["VERSION_CODENAME"], tmp_path / "root")
    shutil.copy(package, root.path("/tmp/freshet.deb"))
    assert "systemctl enable" in root.run(f"apt-get update; {APT} install /tmp/freshet.deb")
    assert "libfreshet-sdk.so.0" in root.run("ldconfig -p")
    root.run("useradd --create-home analyst")
    analyst = root.account("analyst:analyst", "/home/analyst")
    follow_tutorial(analyst, "/usr/share/freshet", tmp_path / "tutorial.log")

    # The service's command, as the user and in the folder that its unit names.
    unit = root.path("/usr/lib/systemd/system/freshet.service").read_text()
    setting = dict(re.findall(r"(?m)^(\w+)=(.*)", unit))
    service = root.account(
        f"{setting['User']}:{setting['Group']}",
        setting["WorkingDirectory"],
        dict([setting["Environment"].split("=")]),
    )
    service.run("echo 'CREATE TABLE kept AS SELECT 7 AS n' > pipeline.sql")
    service.run(
        f"SCRIPTS=pipeline.sql; {setting['ExecStart']} --until-caught-up --http off --pg off"
    )
    settings = root.path(setting["EnvironmentFile"].lstrip("-"))
    assert settings.stat().st_mode & 0o777 == 0o600
    settings.write_text("FRESHET_MEMORY=1GB\n")

    root.run("dpkg --install /tmp/freshet.deb; dpkg --remove freshet")
    assert settings.read_text() == "FRESHET_MEMORY=1GB\n"
    assert "still in /var/lib/freshet" in root.run("dpkg --purge freshet")
    assert [*root.folder.glob("usr/**/*freshet*"), *root.folder.glob("etc/*freshet*")] == []
    root.run("dpkg --install /tmp/freshet.deb")
    assert service.rows("FROM kept") == [{"n": 7}]
    shutil.rmtree(root.folder)


@needs_root
def test_the_dockerfiles_steps_make_a_system_that_runs_the_tutorial(tmp_path):
    image = dockerfile.build(ROOT / "docker/Dockerfile", tmp_path)
    follow_tutorial(image.account(), "/usr/local/share/freshet", tmp_path / "tutorial.log")

    # A chroot shares this machine's network, so the image's own addresses are not used.
    ports = {"FRESHET_HTTP": "127.0.0.1:0", "FRESHET_PG": "127.0.0.1:0"}
    inside = image.account(FRESHET_TOKEN="a-token-for-the-image", **ports).prefix

    def is_healthy():
        return subprocess.run([*inside, *image.commands["HEALTHCHECK"]]).returncode == 0

    container = Process(tmp_path / "container.log")
    container.spawn([*inside, *image.commands["ENTRYPOINT"], *image.commands["CMD"]])
    try:
        container.wait_until(is_healthy, "the health check to pass")
        assert container.end(signal.SIGTERM) == 0
    finally:
        container.kill()
    assert not is_healthy()
    shutil.rmtree(image.root.folder)

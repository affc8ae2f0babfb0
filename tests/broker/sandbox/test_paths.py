import re

from hypothesis import given
from hypothesis import strategies as st

from broker.sandbox.paths import Mount, components_of, parse_mounts

PATHS = st.text("a-/ \t\n\\0134\r", max_size=12).map("/".__add__)


def as_the_kernel_writes(path):
    return re.sub(r"[ \t\n\\]", lambda match: f"\\{ord(match[0]):03o}", path)


@given(PATHS, PATHS, st.sampled_from(["", "shared:1 ", "shared:1 master:2 "]))
def test_any_mount_reads_back(root, point, tags):
    paths = f"{as_the_kernel_writes(root)} {as_the_kernel_writes(point)}"
    line = f"36 35 98:0 {paths} rw {tags}- ext4 /dev/root rw\n"
    assert parse_mounts(line * 2) == [Mount("98:0", root, point, "ext4")] * 2


def test_the_steps_to_a_file_include_each_link_and_where_it_leads(tmp_path):
    (tmp_path / "real/deep").mkdir(parents=True)
    (tmp_path / "real/key").touch()
    (tmp_path / "second").symlink_to("real/deep")
    (tmp_path / "first").symlink_to(tmp_path / "second")
    steps = components_of(f"{tmp_path}/first/../key") - components_of(str(tmp_path))
    names = ["first", "second", "real", "real/deep", "real/key"]
    assert steps == {str(tmp_path / name) for name in names}


def test_a_loop_of_links_ends(tmp_path):
    (tmp_path / "loop").symlink_to("loop")
    assert str(tmp_path / "loop") in components_of(f"{tmp_path}/loop/key")

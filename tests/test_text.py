import pytest

from gpubook import text
from gpubook.compiler import text as source_text

LINE = "// Søren’s “tile”, 32×32\n"


ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]


# A detector that scores the candidates may read short lines as other letters.
@pytest.mark.parametrize("line", [LINE, '{"a": "€5 Åsa"}', "id\n€5 \xa0 5°\n"])
@pytest.mark.parametrize("encoding", ENCODINGS)
def test_sources_and_other_files_are_read_alike(tmp_path, line, encoding):
    path = tmp_path / "saved"
    path.write_bytes(line.encode(encoding))
    assert source_text.read_text(path) == text.read_text(path, 1000, "a table") == line


@pytest.mark.parametrize(("comment", "encoding"), [("每个线程丂", "gbk"), ("スレッド、表", "shift_jis")])
def test_code_survives_a_comment_in_another_encoding(tmp_path, comment, encoding):
    path = tmp_path / "saved.cu"
    path.write_bytes(f"int a;  // {comment}.\nint b;\n".encode(encoding))
    assert source_text.tokens(source_text.read_text(path)) == ["int", "a", ";", "int", "b", ";"]

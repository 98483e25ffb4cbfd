"""MinIO on loopback as S3, and pyarrow's client to look inside it."""

import os
import uuid
from pathlib import Path

from pyarrow.fs import FileSelector, S3FileSystem

from support.process import Process, answers, fetch, free_port

ACCESS_KEY, SECRET_KEY, REGION = "tester", "hush/hush+hush", "eu-west-1"

# Or Amazon's library, inside pyarrow, would ask the network whether this is one of their machines.
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"


class S3(Process):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder / "minio.log")
        self.folder, self.address = folder, f"127.0.0.1:{free_port()}"
        self.endpoint = f"http://{self.address}"
        self.options = {
            "s3.endpoint": self.endpoint,
            "s3.region": REGION,
            "s3.access-key-id": ACCESS_KEY,
            "s3.secret-access-key": SECRET_KEY,
        }
        self.environment = {
            "AWS_ENDPOINT_URL_S3": self.endpoint,
            "AWS_REGION": REGION,
            "AWS_ACCESS_KEY_ID": ACCESS_KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
            "AWS_SESSION_TOKEN": "",
        }
        self.files = S3FileSystem(
            access_key=ACCESS_KEY,
            secret_key=SECRET_KEY,
            region=REGION,
            endpoint_override=self.endpoint,
            allow_bucket_creation=True,
        )

    def start(self) -> None:
        settings = {
            "MINIO_ROOT_USER": ACCESS_KEY,
            "MINIO_ROOT_PASSWORD": SECRET_KEY,
            "MINIO_SITE_REGION": REGION,
            "MINIO_BROWSER": "off",
            "MINIO_UPDATE": "off",
        }
        places = ["--certs-dir", str(self.folder / "certs"), str(self.folder / "data")]
        command = [str(fetch("minio") / "bin/minio"), "server", "--address", self.address]
        self.spawn([*command, *places], settings)
        self.wait_until(lambda: answers(f"{self.endpoint}/minio/health/cluster"), "MinIO")

    def new_bucket(self) -> str:
        """Returns its location, as s3://NAME."""
        name = f"b-{uuid.uuid4().hex[:12]}"
        self.files.create_dir(name)
        return f"s3://{name}"

    def listing(self, location: str) -> list[str]:
        """The objects under a location, named from there."""
        folder = location.removeprefix("s3://")
        found = self.files.get_file_info(FileSelector(folder, allow_not_found=True, recursive=True))
        return sorted(each.path[len(folder) + 1 :] for each in found if each.is_file)

    def read(self, location: str) -> bytes:
        with self.files.open_input_stream(location.removeprefix("s3://"), compression=None) as file:
            return bytes(file.read())

    def write(self, location: str, content: bytes) -> None:
        with self.files.open_output_stream(location.removeprefix("s3://"), None) as file:
            file.write(content)

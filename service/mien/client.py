"""A typed client for the HTTP API."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from datetime import datetime
from http import HTTPStatus
from os import PathLike
from pathlib import Path
from time import sleep
from typing import IO, Any, Self
from urllib.parse import quote

import httpx

from mien import schemas
from mien.core.errors import BadInput, MienError, Unavailable

# A path, bare content, or content with the name that errors should call it by.
Source = str | PathLike[str] | bytes | tuple[str, bytes | IO[bytes]]
Box = tuple[int, int, int, int] | str
_AS_A_JOB = {"Prefer": "respond-async"}


class Refused(MienError):
    """The service answered with a problem document."""

    def __init__(self, response: httpx.Response) -> None:
        self.status = response.status_code
        if response.headers.get("content-type") == "application/problem+json":
            problem = schemas.Problem.model_validate_json(response.content)
            super().__init__(problem.detail, **problem.model_extra or {})
        else:
            super().__init__(
                f"{response.url} answered {self.status}, not as Mien would. Check the URL."
            )


def _box(box: Box | None) -> str | None:
    return ",".join(map(str, box)) if isinstance(box, tuple | list) else box


def _segment(name: str) -> str:
    return quote(name, safe="")


class Client:
    def __init__(self, url: str, key: str, timeout: float | None = 600) -> None:
        self._http = httpx.Client(
            base_url=url,
            headers={b"Authorization": f"Bearer {key}".encode()},
            timeout=httpx.Timeout(timeout, connect=10),
            verify=not url.startswith("http://"),  # loading certificates is slow, and unused there
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def enrol(
        self,
        person_id: str,
        *files: Source,
        covariate: str | None = None,
        camera: str | None = None,
        box: Box | None = None,
        time: float | None = None,
        mask: Source | None = None,
    ) -> schemas.Enrolment:
        fields = {
            "person_id": person_id,
            "covariate": covariate,
            "camera": camera,
            "box": _box(box),
            "time": time,
        }
        return schemas.Enrolment(**self._upload("/gallery", files, fields, mask))

    def query(
        self,
        file: Source,
        *,
        top_k: int = 10,
        clothes: schemas.Clothes = "auto",
        stranger_rate: float | None = None,
        box: Box | None = None,
        time: float | None = None,
        mask: Source | None = None,
        camera: str | None = None,
        covariate: str | None = None,
    ) -> schemas.Answer:
        fields = {
            "top_k": top_k,
            "clothes": clothes,
            "stranger_rate": stranger_rate,
            "box": _box(box),
            "time": time,
            "camera": camera,
            "covariate": covariate,
        }
        return schemas.Answer(**self._upload("/query", [file], fields, mask))

    def identify(
        self,
        file: Source,
        *,
        top_k: int = 10,
        clothes: schemas.Clothes = "auto",
        stranger_rate: float | None = None,
        on_progress: Callable[[schemas.Identification], object] | None = None,
    ) -> schemas.Identification:
        """Waits for a video's job, and then deletes it."""
        fields = {"top_k": top_k, "clothes": clothes, "stranger_rate": stranger_rate}
        if "job_id" not in (answer := self._upload("/identify", [file], fields)):
            return schemas.Identification(**answer)
        try:
            while not (result := self.identification(answer["job_id"])).ended:
                if on_progress:
                    on_progress(result)
                sleep(0.05)
        finally:
            self.delete_identification(answer["job_id"])
        if result.status != "succeeded":
            raise MienError(result.reason or result.status)
        return result

    def start_identification(
        self,
        video: Source,
        *,
        top_k: int = 10,
        clothes: schemas.Clothes = "auto",
        stranger_rate: float | None = None,
    ) -> str:
        fields = {"top_k": top_k, "clothes": clothes, "stranger_rate": stranger_rate}
        if "job_id" not in (answer := self._upload("/identify", [video], fields)):
            raise BadInput("This is a photo, which needs no job. Use identify().")
        return str(answer["job_id"])

    def identification(self, job_id: str) -> schemas.Identification:
        return schemas.Identification(**self._send("GET", f"/identify/{_segment(job_id)}"))

    def delete_identification(self, job_id: str) -> None:
        self._send("DELETE", f"/identify/{_segment(job_id)}")

    def verify(
        self,
        first: Source,
        second: Source,
        *,
        clothes: schemas.Clothes = "auto",
        stranger_rate: float | None = None,
    ) -> schemas.Verification:
        fields = {"clothes": clothes, "stranger_rate": stranger_rate}
        return schemas.Verification(**self._upload("/verify", [first, second], fields))

    def embed(
        self, file: Source, *, box: Box | None = None, mask: Source | None = None
    ) -> schemas.Embedding:
        return schemas.Embedding(**self._upload("/embed", [file], {"box": _box(box)}, mask))

    def preview(self, file: Source, *, time: float | None = None) -> schemas.Preview:
        return schemas.Preview(**self._upload("/preview", [file], {"time": time}))

    def review(self, query_id: str, person_id: str, *, confirmed: bool) -> None:
        self._send(
            "POST",
            f"/query/{_segment(query_id)}/review",
            json={"person_id": person_id, "confirmed": confirmed},
        )

    def people(self) -> Iterator[schemas.PersonSummary]:
        after: str | None = ""
        while after is not None:
            page = schemas.PeoplePage(
                **self._send("GET", "/gallery", params={"after": after, "limit": 1000})
            )
            yield from page.people
            after = page.next

    def person(self, person_id: str) -> schemas.Person:
        return schemas.Person(**self._send("GET", f"/gallery/{_segment(person_id)}"))

    def duplicates(self, limit: int = 100) -> list[schemas.Duplicate]:
        listed = self._send("GET", "/duplicates", params={"limit": limit})
        return [schemas.Duplicate(**pair) for pair in listed]

    def rename(self, person_id: str, new_id: str) -> schemas.Person:
        return schemas.Person(
            **self._send("PATCH", f"/gallery/{_segment(person_id)}", json={"person_id": new_id})
        )

    def merge(self, person_id: str, into: str) -> schemas.Person:
        return schemas.Person(
            **self._send("POST", "/merge", json={"person_id": person_id, "into": into})
        )

    def delete_person(self, person_id: str) -> None:
        self._send("DELETE", f"/gallery/{_segment(person_id)}")

    def delete_sample(self, sample_id: int) -> None:
        self._send("DELETE", f"/samples/{sample_id}")

    def start_update(
        self, archive: Source, covariate: str, method: schemas.Method = "metric"
    ) -> str:
        fields = {"covariate": covariate, "method": method}
        return schemas.JobAccepted(**self._upload("/incremental-update", [archive], fields)).job_id

    def job(self, job_id: str) -> schemas.Job:
        return schemas.Job(**self._send("GET", f"/jobs/{_segment(job_id)}"))

    def wait(
        self, job_id: str, on_progress: Callable[[schemas.Job], object] | None = None
    ) -> schemas.Job:
        while not (job := self.job(job_id)).ended:
            if on_progress:
                on_progress(job)
            sleep(0.2)
        return job

    def jobs(self, kind: schemas.JobKind | None = "update") -> list[schemas.Job]:
        """Newest first. None gives every kind."""
        listed = self._send("GET", "/jobs", params={"kind": kind} if kind else {})
        return [schemas.Job(**job) for job in listed]

    def cancel(self, job_id: str) -> schemas.Job:
        return schemas.Job(**self._send("DELETE", f"/jobs/{_segment(job_id)}"))

    def versions(self) -> list[schemas.ModelVersion]:
        return [schemas.ModelVersion(**version) for version in self._send("GET", "/models")]

    def activate(self, version: str) -> schemas.ModelVersion:
        """Waits for the switch, however long it takes."""
        path = f"/models/{_segment(version)}/activate"
        return schemas.ModelVersion(**self._send("POST", path, timeout=None))

    def start_activation(self, version: str) -> str:
        path = f"/models/{_segment(version)}/activate"
        return schemas.JobAccepted(**self._send("POST", path, headers=_AS_A_JOB)).job_id

    def install(self, bundle_archive: Source, *, force: bool = False) -> schemas.ModelVersion:
        """Waits for the switch. Without `force`, a clearly worse model is refused."""
        active = self._upload("/models", [bundle_archive], {"force": force}, timeout=None)
        return schemas.ModelVersion(**active)

    def start_install(self, bundle_archive: Source, *, force: bool = False) -> str:
        accepted = self._upload("/models", [bundle_archive], {"force": force}, headers=_AS_A_JOB)
        return schemas.JobAccepted(**accepted).job_id

    def create_key(self, name: str, role: schemas.Role) -> schemas.NewKey:
        return schemas.NewKey(**self._send("POST", "/keys", json={"name": name, "role": role}))

    def list_keys(self) -> list[schemas.Key]:
        return [schemas.Key(**key) for key in self._send("GET", "/keys")]

    def revoke_key(self, name: str) -> None:
        self._send("DELETE", f"/keys/{_segment(name)}")

    def me(self) -> schemas.Me:
        return schemas.Me(**self._send("GET", "/me"))

    def audit(
        self,
        person_id: str | None = None,
        *,
        key_name: str | None = None,
        action: schemas.Action | None = None,
        decision: schemas.Decision | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
    ) -> Iterator[schemas.AuditEntry]:
        """Newest first. A time without a zone is this machine's, as elsewhere in Python."""
        filters = {
            "person_id": person_id,
            "key_name": key_name,
            "action": action,
            "decision": decision,
            "since": since and since.astimezone().isoformat(),
            "until": until and until.astimezone().isoformat(),
        }
        position: dict[str, object] = {name: value for name, value in filters.items() if value}
        while True:
            page = schemas.AuditPage(
                **self._send("GET", "/audit", params=position | {"limit": 1000})
            )
            yield from page.entries
            if page.next is None:
                return
            position |= {"before": page.next}

    def _upload(
        self,
        path: str,
        files: Sequence[Source],
        fields: dict[str, Any],
        mask: Source | None = None,
        **options: Any,
    ) -> Any:
        with ExitStack() as stack:

            def part(source: Source) -> tuple[str, bytes | IO[bytes]]:
                if isinstance(source, tuple | bytes):
                    return ("file", source) if isinstance(source, bytes) else source
                name = Path(source).name.encode(errors="replace").decode()
                return name, stack.enter_context(Path(source).open("rb"))

            parts = [("file", part(file)) for file in files] + (
                [("mask", part(mask))] if mask else []
            )
            given = {name: value for name, value in fields.items() if value is not None}
            return self._send("POST", path, data=given, files=parts, **options)

    def _send(self, method: str, path: str, **options: Any) -> Any:
        try:
            response = self._http.request(method, path, **options)
        except httpx.TransportError as error:
            raise Unavailable(
                f"No answer from {self._http.base_url} ({error}). "
                "Start `mien serve`, or check the URL."
            ) from error
        if not response.is_success:
            raise Refused(response)
        return None if response.status_code == HTTPStatus.NO_CONTENT else response.json()

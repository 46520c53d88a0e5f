"""What the API answers. The server, the client and the command line share these."""

from datetime import UTC, datetime
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

Modality = Literal["image", "gait"]
Clothes = Literal["auto", "changed", "same"]
Cue = Literal["clothes", "body", "gait"]
Decision = Literal["match", "unknown"]
Reason = Literal["below_threshold", "nothing_to_compare", "poor_input", "ambiguous"]
Role = Literal["query", "enrol", "admin"]
Method = Literal["metric", "ilgaco"]
JobKind = Literal["update", "install", "activate", "upgrade", "identify"]
Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]
FileKind = Literal["photo", "video", "walk"]
View = Literal["side", "front"]
Gap = Literal["no_picture", "no_walk", "one_view"]
Action = Literal[
    "query",
    "verify",
    "embed",
    "confirm",
    "reject",
    "enrol",
    "rename",
    "merge",
    "delete sample",
    "delete person",
    "expire",
    "start identify",
    "cancel identify",
    "delete identify",
    "start update",
    "cancel update",
    "start install",
    "cancel install",
    "start activate",
    "cancel activate",
    "start upgrade",
    "cancel upgrade",
    "switch model",
    "create key",
    "revoke key",
]
Rectangle = tuple[int, int, int, int]


class Problem(BaseModel):
    """An RFC 9457 problem document."""

    model_config = ConfigDict(extra="allow")

    type: str = "about:blank"
    title: str = Field(examples=["Unsupported Media Type"])
    status: int = Field(examples=[415])
    detail: str = Field(examples=["notes.txt: this is not a readable picture. Send JPEG or PNG."])


class Seen(BaseModel):
    """What was taken from a file."""

    modality: Modality
    box: Rectangle | None = Field(
        None,
        description="The person in a picture, or in a video's best frame: x, y, width, height.",
        examples=[[40, 10, 80, 200]],
    )
    frames: int | None = Field(None, description="Usable frames of a walk.", examples=[None])
    windows: int | None = Field(None, description="28-frame windows of a walk.", examples=[None])
    seconds: float | None = Field(None, description="How much of a video played.", examples=[None])
    damaged: bool = Field(False, description="True if more of that video did not play.")


class EnrolledSample(Seen):
    sample_id: int = Field(examples=[17])
    further_sample_ids: list[int] = Field([], description="The other pictures that a video gave.")
    new: bool = Field(description="False if this person already had this file.")
    also_enrolled_as: list[str] = Field([], description="Up to ten others who have this file.")


class Coverage(BaseModel):
    """How well all of a person's samples let them be found."""

    cues: list[Cue] = Field([], description="Those that they can be found by.")
    views: list[View] = Field([], description="Of their walks. `front` is also from the back.")
    gaps: list[Gap] = Field(
        [], description="What another sample would mend. `one_view`: walks from one side only."
    )


class Enrolment(Coverage):
    person_id: str = Field(examples=["ada"])
    samples: list[EnrolledSample]


class SampleInfo(BaseModel):
    sample_id: int = Field(examples=[17])
    modality: Modality
    covariate: str | None = Field(examples=["coat"])
    camera: str | None = Field(examples=["lobby"])
    created_at: datetime
    part_of: int | None = Field(
        None, description="The first sample of its video, which takes it along when erased."
    )


class Person(Coverage):
    person_id: str = Field(examples=["ada"])
    samples: list[SampleInfo]


class PersonSummary(BaseModel):
    person_id: str = Field(examples=["ada"])
    sample_count: int = Field(examples=[3])
    first_sample_id: int = Field(examples=[17])
    first_picture_id: int | None = Field(None, description="Null if they have only walks.")


class PeoplePage(BaseModel):
    people: list[PersonSummary]
    total: int = Field(description="On all pages.", examples=[1])
    next: str | None = Field(description="Pass it as `after` for the next page.", examples=[None])


class Match(BaseModel):
    person_id: str = Field(examples=["ada"])
    score: float = Field(
        description="0 is a usual stranger's, and 1 an enrolled file's.", examples=[0.71]
    )
    sample_id: int = Field(examples=[17])


class Decided(BaseModel):
    query_id: str = Field(examples=["0b5c1f6e2d7a4c39a1e8f4b6c2d9e073"])
    decision: Decision
    reason: Reason | None = Field(None, description="Why it is unknown.", examples=[None])
    cues: list[Cue] = Field([], description="Those that spoke for the match, the strongest first.")
    threshold: float = Field(examples=[0.48])


class Verdict(Decided):
    matches: list[Match]


class Answer(Verdict, Seen):
    model_version: str = Field(description="The first cue's.", examples=["same-2"])
    model_versions: dict[Cue, str] = Field({}, examples=[{"clothes": "same-2"}])


class Verification(Decided):
    modality: Modality
    model_version: str = Field(description="The first cue's.", examples=["same-2"])
    score: float = Field(examples=[0.71])


class PathPoint(BaseModel):
    time: float = Field(description="Seconds since the first frame.", examples=[1.2])
    box: Rectangle


class Sighting(Verdict):
    """A person in a photo, or one continuous appearance in a video."""

    box: Rectangle = Field(description="x, y, width and height.", examples=[[40, 10, 80, 200]])
    start: float | None = Field(None, description="Seconds since the first frame.")
    end: float | None = None
    time: float | None = Field(None, description="When they were seen best, at `box`.")
    frames: int | None = Field(None, description="Of their walk, if they walked.")
    path: list[PathPoint] | None = None


class Identification(BaseModel):
    status: Status = "succeeded"
    progress: float = Field(default=1, description="From 0 to 1.")
    reason: str | None = Field(default=None, description="Why a job failed.", examples=[None])
    width: int = Field(description="Of the upright original.", examples=[1280])
    height: int = Field(examples=[720])
    seconds: float | None = Field(default=None, description="How much of a video played.")
    damaged: bool = Field(default=False, description="True if more of that video did not play.")
    people: list[Sighting]

    @property
    def ended(self) -> bool:
        return self.status not in ("queued", "running")


class Duplicate(BaseModel):
    """Two ids that are likely one person."""

    person_ids: tuple[str, str] = Field(examples=[["ada", "ada2"]])
    sample_ids: tuple[int, int] = Field(description="Their most alike samples.", examples=[[1, 9]])
    cue: Cue
    score: float = Field(examples=[0.83])


class Embedding(Seen):
    vectors: dict[Cue, list[float]] = Field(
        description="Of unit length: the higher the dot product of two, the more alike.",
        examples=[{"clothes": [0.6, -0.8], "body": [1.0, 0.0]}],
    )
    model_versions: dict[Cue, str] = Field(
        description="Only vectors of one version can be compared.",
        examples=[{"clothes": "same-2", "body": "changed-1"}],
    )


class Explanation(Seen):
    pictures: dict[str, str] = Field(description="PNG files in base64, by what they show.")


class Preview(BaseModel):
    kind: FileKind
    width: int = Field(description="Of the upright original.", examples=[1280])
    height: int = Field(examples=[720])
    picture: str = Field(description="A JPEG in base64, of up to 2,048 pixels a side.")


class CovariateResult(BaseModel):
    """Rank-1 in percent on held-back people."""

    model: str = Field(examples=["gait"])
    covariate: str | None = Field(
        description="Null for samples enrolled without one.", examples=["coat"]
    )
    probes: int = Field(examples=[550])
    before: float = Field(examples=[80.0])
    after: float = Field(examples=[90.0])


class Report(BaseModel):
    covariates: list[CovariateResult] = []
    versions: list[str] = Field(
        [], description="The versions that were promoted.", examples=[["gait-4"]]
    )


class JobAccepted(BaseModel):
    job_id: str = Field(examples=["7d1e0c52b94f4a6e8c3b5a2f9e6d1047"])


class Recipient(BaseModel):
    """Someone whom an update gave samples."""

    person_id: str = Field(examples=["ada"])
    sample_ids: list[int] = Field(examples=[[18, 19]])
    also_enrolled_as: list[str] = Field([], description="Others who have one of these files.")


class Job(JobAccepted):
    kind: JobKind = "update"
    covariate: str | None = Field(None, description="An update's.", examples=["coat"])
    method: Method | None = None
    modality: Modality
    samples: int = Field(description="In the update, or in the gallery that a switch embeds.")
    people: list[Recipient] = Field([], description="Filled once an update has ended.")
    status: Status
    progress: float = Field(description="From 0 to 1.")
    promoted: bool | None = Field(None, description="Null until the job ends.")
    reason: str | None
    report: Report | None = None
    created_at: datetime

    @property
    def ended(self) -> bool:
        return self.status not in ("queued", "running")


class ModelVersion(BaseModel):
    version: str = Field(examples=["gait-4"])
    model: Literal["changed", "same", "gait"]
    origin: Literal["shipped", "installed", "metric", "ilgaco"]
    active: bool
    fingerprint: str
    covariate: str | None = Field(None, description="What its update taught.", examples=["coat"])
    replaced: str | None = Field(description="What a rollback returns to.", examples=["gait-3"])
    created_at: datetime


class Key(BaseModel):
    name: str = Field(examples=["front-desk"])
    role: Role
    created_at: datetime
    revoked_at: datetime | None


class NewKey(Key):
    key: str = Field(description="Shown once.")


class Me(BaseModel):
    """The key that asks."""

    name: str = Field(examples=["front-desk"])
    role: Role
    limits: dict[str, float] = Field(
        description="On what it may send.", examples=[{"max_video_seconds": 300}]
    )


class AuditFilter(BaseModel):
    """An entry must pass all that are given."""

    model_config = ConfigDict(extra="forbid")

    person_id: str | None = Field(None, description="With anyone who was merged into them.")
    key_name: str | None = None
    action: Action | None = None
    decision: Decision | None = Field(None, description="Of a search or a verification.")
    since: datetime | None = Field(None, description="From this time on. UTC if it has no zone.")
    until: datetime | None = Field(None, description="Before this time.")

    @field_validator("since", "until")
    @classmethod
    def _in_utc(cls, time: datetime | None) -> datetime | None:
        try:
            return time and time.replace(tzinfo=time.tzinfo or UTC).astimezone(UTC)
        except OverflowError:
            raise ValueError("it is outside the years 1 to 9999") from None


class AuditEntry(BaseModel):
    id: int
    at: datetime
    key_name: str
    action: str = Field(examples=["query"])
    person_id: str | None = Field(description="Null also once the person is erased.")
    query_id: str | None
    details: dict[str, Any]


class AuditPage(BaseModel):
    entries: list[AuditEntry]
    next: int | None = Field(description="Pass it as `before` for the next page.")

"""Enrolling and managing people."""

from itertools import chain, islice
from typing import Annotated

from fastapi import File, Form, Query, UploadFile
from pydantic import Field

from mien.api import fields
from mien.api.guard import Call, guarded_router
from mien.core.errors import BadInput, naming
from mien.core.names import clean_name, optional_name
from mien.gallery.copies import other_owners
from mien.gallery.duplicates import likely_duplicates
from mien.schemas import Duplicate, EnrolledSample, Enrolment, PeoplePage, Person

router = guarded_router("enrol", "gallery")
admin_router = guarded_router("admin", "gallery")


class Rename(fields.Body):
    person_id: fields.PersonId = Field(description="The new id.", examples=["Ada L."])


class Merge(fields.Body):
    person_id: fields.PersonId = Field(description="The id that goes.", examples=["ada2"])
    into: fields.PersonId = Field(description="The id that stays.", examples=["ada"])


@router.post("/gallery", status_code=201)
def enrol(
    call: Call,
    person_id: Annotated[str, Form(examples=["ada"])],
    file: Annotated[
        list[UploadFile], File(description="Pictures, videos or walks of this person.")
    ],
    covariate: fields.Covariate = None,
    camera: fields.Camera = None,
    box: fields.BoxText = None,
    mask: fields.Mask = None,
    time: fields.Time = None,
) -> Enrolment:
    """Add samples, and the person if they are new. All of the files are stored, or none."""
    name = clean_name(person_id)
    tags = optional_name(covariate, "covariate"), optional_name(camera, "camera")
    if mask and mask.size and len(file) > 1:
        raise BadInput("A `mask` belongs to one picture. Send one request for each picture.")
    enroller, prepared, seen = call.service.enroller, [], []
    for upload in file:
        observation = fields.read_upload(call, upload, box, mask, time)
        with naming(upload.filename or "file"):
            observation.refuse_if_poor()
        prepared.append(enroller.prepare(observation, *tags))
        seen.append(fields.seen(observation))
    added = iter(enroller.enrol(call.key_name, name, list(chain(*prepared))))
    by_file = [list(islice(added, len(own))) for own in prepared]
    others = other_owners(call.service.database, [own[0][0] for own in by_file])
    samples = [
        EnrolledSample(
            **described,
            sample_id=first,
            further_sample_ids=[number for number, _ in further],
            new=fresh,
            also_enrolled_as=others[first],
        )
        for described, ((first, fresh), *further) in zip(seen, by_file, strict=True)
    ]
    return Enrolment(person_id=name, samples=samples, **dict(call.service.people.coverage(name)))


@router.get("/gallery")
def list_people(
    call: Call,
    limit: fields.PageSize = 100,
    after: str | None = None,
    containing: Annotated[str, Query(pattern=r"^[^\x00]*$")] = "",
) -> PeoplePage:
    """People in the order of their ids. `containing` minds neither case nor accents."""
    return call.service.people.page(limit, optional_name(after, "after"), containing.strip())


@router.get("/duplicates")
def list_duplicates(call: Call, limit: fields.PageSize = 100) -> list[Duplicate]:
    """Ids that are likely one person, the likeliest first."""
    return likely_duplicates(call.service.live.searcher(), limit)


@router.get("/gallery/{person_id:path}")
def get_person(call: Call, person_id: fields.PersonInPath) -> Person:
    return call.service.people.get(person_id)


@admin_router.delete("/gallery/{person_id:path}", status_code=204)
def erase_person(call: Call, person_id: fields.PersonInPath) -> None:
    """Erase the person's name, inputs and vectors, under every model version."""
    call.service.people.erase(call.key_name, person_id)


@admin_router.patch("/gallery/{person_id:path}")
def rename_person(call: Call, person_id: fields.PersonInPath, change: Rename) -> Person:
    call.service.people.rename(call.key_name, person_id, change.person_id)
    return call.service.people.get(change.person_id)


@admin_router.post("/merge")
def merge_people(call: Call, merge: Merge) -> Person:
    call.service.people.merge(call.key_name, merge.person_id, merge.into)
    return call.service.people.get(merge.into)


@admin_router.delete("/samples/{sample_id}", status_code=204)
def erase_sample(call: Call, sample_id: fields.SampleId) -> None:
    """A person goes with their last sample, and a video's pictures with its first."""
    call.service.people.erase_sample(call.key_name, sample_id)

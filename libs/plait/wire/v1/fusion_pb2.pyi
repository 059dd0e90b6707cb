from google.protobuf import struct_pb2 as _struct_pb2
from plait.wire.v1 import gateway_pb2 as _gateway_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class FuseRequest(_message.Message):
    __slots__ = ("project", "options", "inputs", "file", "request_id")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    INPUTS_FIELD_NUMBER: _ClassVar[int]
    FILE_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    project: str
    options: _struct_pb2.Struct
    inputs: _containers.RepeatedCompositeFieldContainer[_gateway_pb2.Input]
    file: str
    request_id: str
    def __init__(self, project: _Optional[str] = ..., options: _Optional[_Union[_struct_pb2.Struct, _Mapping]] = ..., inputs: _Optional[_Iterable[_Union[_gateway_pb2.Input, _Mapping]]] = ..., file: _Optional[str] = ..., request_id: _Optional[str] = ...) -> None: ...

class FuseResponse(_message.Message):
    __slots__ = ("job",)
    JOB_FIELD_NUMBER: _ClassVar[int]
    job: _gateway_pb2.Job
    def __init__(self, job: _Optional[_Union[_gateway_pb2.Job, _Mapping]] = ...) -> None: ...

class StudyRequest(_message.Message):
    __slots__ = ("project", "inputs", "request_id")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    INPUTS_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    project: str
    inputs: _containers.RepeatedCompositeFieldContainer[_gateway_pb2.Input]
    request_id: str
    def __init__(self, project: _Optional[str] = ..., inputs: _Optional[_Iterable[_Union[_gateway_pb2.Input, _Mapping]]] = ..., request_id: _Optional[str] = ...) -> None: ...

class StudyResponse(_message.Message):
    __slots__ = ("job",)
    JOB_FIELD_NUMBER: _ClassVar[int]
    job: _gateway_pb2.Job
    def __init__(self, job: _Optional[_Union[_gateway_pb2.Job, _Mapping]] = ...) -> None: ...

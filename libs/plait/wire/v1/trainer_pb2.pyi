from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable
from typing import ClassVar as _ClassVar, Optional as _Optional

DESCRIPTOR: _descriptor.FileDescriptor

class EncodeRequest(_message.Message):
    __slots__ = ("project", "model", "texts", "uncached")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    MODEL_FIELD_NUMBER: _ClassVar[int]
    TEXTS_FIELD_NUMBER: _ClassVar[int]
    UNCACHED_FIELD_NUMBER: _ClassVar[int]
    project: str
    model: str
    texts: _containers.RepeatedScalarFieldContainer[str]
    uncached: bool
    def __init__(self, project: _Optional[str] = ..., model: _Optional[str] = ..., texts: _Optional[_Iterable[str]] = ..., uncached: bool = ...) -> None: ...

class EncodeResponse(_message.Message):
    __slots__ = ("width", "vectors")
    WIDTH_FIELD_NUMBER: _ClassVar[int]
    VECTORS_FIELD_NUMBER: _ClassVar[int]
    width: int
    vectors: bytes
    def __init__(self, width: _Optional[int] = ..., vectors: _Optional[bytes] = ...) -> None: ...

class TrainRequest(_message.Message):
    __slots__ = ("project", "task")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    TASK_FIELD_NUMBER: _ClassVar[int]
    project: str
    task: str
    def __init__(self, project: _Optional[str] = ..., task: _Optional[str] = ...) -> None: ...

class TrainResponse(_message.Message):
    __slots__ = ("vectors",)
    VECTORS_FIELD_NUMBER: _ClassVar[int]
    vectors: str
    def __init__(self, vectors: _Optional[str] = ...) -> None: ...

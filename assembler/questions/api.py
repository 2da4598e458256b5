"""Agents' questions, by API."""

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from assembler.questions import changes as questions
from assembler.runs.models import MAX_ANSWER_LENGTH, Question
from teamup.ground.api.fields import RowSerializer
from teamup.ground.api.views import Collection
from teamup.ground.models import Role


class QuestionSerializer(RowSerializer):
    class Meta:
        model = Question
        fields = ("id", "team", "run", "question", "status", "answer", "answered_by", "created_at")


class AnswerSerializer(serializers.Serializer):
    answer = serializers.CharField(max_length=MAX_ANSWER_LENGTH)
    keep_as_fact = serializers.BooleanField(
        default=False, help_text="In the team's memory, with its question."
    )


class QuestionViewSet(Collection):
    serializer_class = QuestionSerializer
    visible = questions.visible_questions
    write_role = Role.MEMBER
    filters = ("run", "team", "status")

    @extend_schema(request=AnswerSerializer)
    @action(detail=True, methods=["post"])
    def answer(self, request: Request, id: str) -> Response:
        question = self.get_object()
        return Response(
            self.present(
                questions.answer_question(actor=self.actor, question=question, **self.parse(AnswerSerializer))
            )
        )

from typing import Any

from rest_framework import serializers

from teamup.ground.api.fields import Reference, RowSerializer
from teamup.ground.api.views import Creates, Deletes, Updates
from teamup.members.changes import visible_members
from teamup.teams import changes
from teamup.teams.access import visible_team_members, visible_teams
from teamup.teams.models import Team, TeamMember


class TeamSerializer(RowSerializer):
    key = serializers.CharField(required=False, max_length=8)

    class Meta:
        model = Team
        fields = ("id", "name", "key", "description", "is_private", "created_at")


class TeamViewSet(Creates, Updates, Deletes):
    serializer_class = TeamSerializer
    visible = visible_teams

    def add(self, fields: dict[str, Any]) -> Team:
        return changes.create_team(actor=self.actor, **fields)

    def change(self, row: Team, fields: dict[str, Any]) -> None:
        changes.update_team(actor=self.actor, team=row, **fields)

    def remove(self, row: Team) -> None:
        changes.delete_team(actor=self.actor, team=row)


class TeamMemberSerializer(RowSerializer):
    team = Reference(visible_teams)
    member = Reference(visible_members)

    class Meta:
        model = TeamMember
        fields = ("id", "team", "member", "is_reviewer", "created_at")
        validators = ()


class TeamMemberViewSet(Creates, Updates, Deletes):
    serializer_class = TeamMemberSerializer
    visible = visible_team_members
    filters = ("team",)
    fixed_fields = ("team", "member")

    def add(self, fields: dict[str, Any]) -> TeamMember:
        return changes.put_on_team(actor=self.actor, **fields)

    def change(self, row: TeamMember, fields: dict[str, Any]) -> None:
        self.add({"team": row.team, "member": row.member, "is_reviewer": row.is_reviewer} | fields)

    def remove(self, row: TeamMember) -> None:
        changes.take_off_team(actor=self.actor, place=row)

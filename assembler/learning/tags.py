from django import template

from assembler.learning.models import Example
from governance.proposals.models import Proposal

register = template.Library()


@register.simple_tag
def is_example(proposal: Proposal) -> bool:
    return Example.objects.filter(proposal=proposal).exists()

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models

from assembler.providers.models import ModelConnection
from teamup.ground.models import TenantModel


class Embeddings(TenantModel):
    """The organization's choice of an embedding model. Without this row, recall goes by words."""

    connection = models.ForeignKey(ModelConnection, models.CASCADE, related_name="+")
    least_similarity = models.FloatField(
        default=0.3,
        validators=[MinValueValidator(0), MaxValueValidator(1)],
        help_text="The cosine below which a memory is left out. What suits depends on the model.",
    )

    class Meta:
        verbose_name_plural = "embeddings"
        constraints = [models.UniqueConstraint(fields=["organization"], name="one_embedding_model")]
